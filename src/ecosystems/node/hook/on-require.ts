import Module from 'node:module';

/** Shows each required module's exports to `adapt`, and gives the caller what `adapt` returns. */
export function onRequire(adapt: (exports: unknown, request: string) => unknown): void {
  const loader = Module as unknown as { _load(request: string, ...rest: unknown[]): unknown };
  const load = loader._load;
  loader._load = function (request, ...rest) {
    return adapt(load.call(this, request, ...rest), request);
  };
}
