import { oneLine } from '../../system/text.js';
import type { Node } from './node.js';
import { isManualTask } from './tasks.js';
import type { Role } from './titles.js';

export interface Criterion {
  node: Node;
  text: string;
  /** A person has to do it, rather than just look. */
  manual: boolean;
}

/** What is listed under success criteria and manual steps. `isTask` says which nodes are already taken. */
export function findCriteria(nodes: readonly Node[], isTask: (node: Node) => boolean, role?: Role): Criterion[] {
  return nodes.flatMap((node) => {
    if (node.kind === 'item' && isTask(node)) return [];
    const names = (node.role === 'criteria' && role !== 'manual') || node.role === 'manual' || node.role === 'context';
    const here = node.kind === 'item' && isManualTask(node) && role !== 'context' ? 'manual' : names ? node.role : role;
    const inner = findCriteria(node.children, isTask, here);
    if (here !== 'criteria' && here !== 'manual') return inner;
    const isStatement =
      node.kind === 'item' || (node.kind === 'row' && node.cells !== node.columns) || (names && node.value);
    if (!isStatement || (node.value === '' && inner.length > 0)) return inner;
    return [
      { node, text: oneLine(node.kind === 'label' ? (node.value ?? '') : node.text), manual: here === 'manual' },
      ...inner,
    ];
  });
}
