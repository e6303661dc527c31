import { render, type VNode } from 'preact';
import { useEffect, useMemo, useState } from 'preact/hooks';
import type { Workbench } from '../server/api.js';
import type { JobRow } from '../server/projects.js';
import type { Project } from '../server/store.js';
import { call, goTo, useAction, useClock, useFetched, useLoaded, type Where } from './client.js';
import { Drafts, DraftsContext } from './drafts.js';
import { JobView } from './job-view.js';
import { NewJob } from './new-job.js';
import { Alert, Ask, Badge, Button, Empty } from './parts.js';

/** What is on show is in the address, so that reloading and going back work. */
function usePlace(): Where {
  const [hash, setHash] = useState(location.hash);
  useEffect(() => addEventListener('hashchange', () => setHash(location.hash)), []);
  return Object.fromEntries(new URLSearchParams(hash.slice(1)));
}

/** The shortest end of a path that no other path has. */
function shortName(path: string, others: string[]): string {
  const ends = path.split('/').map((_, index, folders) => folders.slice(index).join('/'));
  return ends.findLast((end) => !others.some((other) => other !== path && other.endsWith(`/${end}`))) ?? path;
}

function JobList({ current, drafts }: { current?: string; drafts: Drafts }): VNode {
  const { project } = drafts;
  const now = useClock();
  const { value: jobs } = useFetched<JobRow[]>('jobs', { project }, `${now} ${current}`);
  // The same clock brings in what was typed in other windows.
  useEffect(() => void drafts.sync(), [now]);
  return (
    <nav class="jobs" aria-label="Jobs">
      <Button class="live" aria-current={!current} onClick={() => goTo({ project })}>
        + New job
      </Button>
      {jobs?.length === 0 && <p class="quiet">No jobs here yet. Those that you start in a terminal appear too.</p>}
      {jobs?.map(({ name, title, standing, progress }) => (
        <Button key={name} title={name} aria-current={name === current} onClick={() => goTo({ project, job: name })}>
          <strong>{title}</strong>
          {(name.includes('/') || jobs.filter((job) => job.title === title).length > 1) && <small>{name}</small>}
          <span class="quiet">
            <Badge text={standing} /> {progress}
          </span>
        </Button>
      ))}
    </nav>
  );
}

function App(): VNode {
  const place = usePlace();
  const [changes, setChanges] = useState(0);
  const [isAdding, setAdding] = useState(false);
  const { error, act } = useAction();
  const { value: bench, error: fault } = useFetched<Workbench>('projects', {}, `${changes} ${place.job}`);
  const project = place.project ?? bench?.home ?? '';
  const drafts = useMemo(() => new Drafts(project), [project]);
  // A field that was shown before its draft had arrived would be typed over.
  const { value: hasDrafts } = useLoaded(() => drafts.sync().then(() => true), project);
  if (!bench) return fault ? <Empty title="This page cannot start">{fault}</Empty> : <Empty title="Opening…" />;

  const paths = bench.projects.map(({ path }) => path);
  const openProject = (path: string): void => {
    setChanges(changes + 1);
    setAdding(false);
    goTo({ project: path });
  };
  const add = async (text: string): Promise<void> =>
    openProject((await call<Project>('POST', 'projects', {}, { text })).path);
  const close = (): unknown => act(() => call('DELETE', 'projects', { project }).then(() => openProject(bench.home)));
  return (
    <DraftsContext.Provider value={drafts}>
      <header class="top">
        <h1>ralphss</h1>
        <nav class="tabs" aria-label="Projects">
          {paths.map((path) => (
            <Button key={path} title={path} aria-pressed={path === project} onClick={() => openProject(path)}>
              {shortName(path, paths)}
            </Button>
          ))}
          <Button aria-label="Add a project" aria-expanded={isAdding} onClick={() => setAdding(!isAdding)}>
            +
          </Button>
        </nav>
        {isAdding && <Ask label="Project folder" button="Add" onSend={add} />}
        <span class="grow" />
        {place.job && (
          <Button class="to-jobs" onClick={() => goTo({ project })}>
            All jobs
          </Button>
        )}
        {project !== bench.home && <Button onClick={close}>Close tab</Button>}
      </header>
      <Alert text={error} />
      {hasDrafts && (
        <div key={project} class={place.job ? 'work has-job' : 'work'}>
          <JobList current={place.job} drafts={drafts} />
          {place.job ? (
            <JobView key={place.job} where={{ project, job: place.job }} place={place} />
          ) : (
            <NewJob bench={bench} onDefaults={() => setChanges(changes + 1)} />
          )}
        </div>
      )}
    </DraftsContext.Provider>
  );
}

render(<App />, document.body);
