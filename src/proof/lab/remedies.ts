// A project may work in the user's checkout only because of a build or an install that was once run there by hand.

import { join, relative } from 'node:path';
import { localFilesIn } from '../../checkouts/local-files.js';
import { shellQuote } from '../../system/process/shell.js';
import { gateIn, type Lab, type LabContext, type Preparation } from './lab.js';
import { projectsIn } from './projects.js';

/** Tries a build, an install, and both. The first remedy for which `helps` is true applies to all later experiments. */
export async function findRemedy(
  run: LabContext & { lab: Lab },
  { mayInstall }: { mayInstall: boolean },
  helps: () => Promise<boolean>,
): Promise<boolean> {
  const { lab, workspace } = run;
  const had = lab.preparation;
  const checkout = await lab.open(run);
  // A build is detected by its output, which may be in the user's checkout or in the agent's worktree.
  const tops = [...new Set([lab.original, workspace.top])];
  const projects = await Promise.all(
    tops.map((top) => projectsIn(top, join(top, relative(workspace.top, workspace.dir)), [])),
  );
  const builds = projects.flat().flatMap((project) => {
    const { folder } = gateIn(workspace, project, '');
    return project.prepare ? (folder ? `cd ${shellQuote(folder)} && ${project.prepare}` : project.prepare) : [];
  });
  const commands = [...new Set([...had.commands, ...builds])];
  const mayBuild = commands.length > had.commands.length && run.settings.setup.length === 0;
  const canInstall = mayInstall && checkout.projects.some(({ packages }) => packages);
  const generation = had.generation + 1;
  const remedies: (Preparation | false)[] = [
    mayBuild && { ...had, commands },
    canInstall && { ...had, generation },
    mayBuild && canInstall && { commands, generation },
  ];
  if (mayInstall) checkout.moreInstalled = (await localFilesIn(workspace.top)).packages;
  for (const remedy of remedies) {
    if (!remedy) continue;
    lab.preparation = remedy;
    if (!(await helps())) continue;
    if (remedy.commands !== had.commands) run.recorder.emit({ type: 'lab-prepared', commands });
    return true;
  }
  lab.preparation = had;
  return false;
}
