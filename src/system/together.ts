/** Like `Promise.all`, but a fault in one never leaves the others running unwatched. */
export async function together<T>(work: readonly Promise<T>[]): Promise<T[]> {
  await Promise.allSettled(work);
  return Promise.all(work);
}
