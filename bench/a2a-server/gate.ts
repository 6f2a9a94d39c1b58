let open = () => {};

/** What a task that says "hold" waits for, and the worker's functions that close and open it. */
export const gate = { opened: Promise.resolve() };
export const gateControls = {
  hold() {
    gate.opened = new Promise((resolve) => {
      open = resolve;
    });
  },
  release: () => open(),
};
