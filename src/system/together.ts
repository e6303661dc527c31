/** Like `Promise.all`, but waits for every promise to settle before rejecting, so no work is left running. */
export async function together<T>(work: readonly Promise<T>[]): Promise<T[]> {
  await Promise.allSettled(work);
  return Promise.all(work);
}
