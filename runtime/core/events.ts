/**
 * Turns work that reports through a callback into an async iterator. The work starts at the first `next()`.
 * If the reader leaves early, `stop` is called and the work is awaited; if the work fails, the iterator throws
 * after the events that came before the failure.
 */
export async function* iterate<Event>(
  work: (emit: (event: Event) => void) => Promise<void>,
  stop: () => void,
): AsyncGenerator<Event, void, undefined> {
  let queue: Event[] = [];
  let wake: (() => void) | undefined;
  let ended = false;
  const running = work((event) => {
    queue.push(event);
    wake?.();
  });
  const end = () => {
    ended = true;
    wake?.();
  };
  const settled = running.then(end, end);
  try {
    while (!ended || queue.length > 0) {
      if (queue.length === 0) {
        await new Promise<void>((resolve) => {
          wake = resolve;
        });
      }
      const batch = queue;
      queue = [];
      for (const event of batch) yield event;
    }
    await running;
  } finally {
    if (!ended) {
      stop();
      await settled;
    }
  }
}
