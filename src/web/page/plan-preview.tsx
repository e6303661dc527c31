import type { VNode } from 'preact';
import type { Preview } from '../server/launch.js';
import { Markdown } from './parts.js';

const commandLine = (label: string, commands: string[]): VNode => (
  <p key={label + commands} class="quiet">
    {label}: <code>{commands.join('; ')}</code>
  </p>
);

export function PlanPreview({ title, phases, checks, warnings, commands, limits, existing }: Preview): VNode {
  const changes = existing?.changes.join(' ');
  return (
    <section class="card" aria-label="How the plan was read">
      <h3>{title}</h3>
      {warnings.map((warning) => (
        <p key={warning} class="warn">
          <Markdown inline text={warning} />
        </p>
      ))}
      {existing && (
        <p class="live">
          This plan has a job already, {existing.name}.{' '}
          {changes ? `An update would change this: ${changes}` : 'Its tasks and checks have not changed since.'}
        </p>
      )}
      {phases.map(({ name, title: phase, tasks, gate }) => (
        <div key={name}>
          <h4>
            {phase} <span class="quiet">{name}</span>
          </h4>
          <ul>
            {tasks.map(({ text, done }, index) => (
              <li key={index}>
                <Markdown inline text={text} /> {done && <span class="good">(done)</span>}
              </li>
            ))}
          </ul>
          {gate.length > 0 ? commandLine('Gate', gate) : <p class="warn">With no check, it can only end unverified.</p>}
        </div>
      ))}
      {checks.length > 0 && commandLine('On the final tree', checks)}
      {commands.map(({ setting, command }) => commandLine(`Its ${setting} starts`, [command]))}
      <p class="quiet">Limits: {limits.join(', ')}.</p>
    </section>
  );
}
