/** A place in a `Fifo`. */
export interface FifoNode<T> {
  readonly value: T;
  before: FifoNode<T> | undefined;
  after: FifoNode<T> | undefined;
}

/** A queue that anything can leave in constant time. Taking a `Set`'s first member slows as members are deleted. */
export class Fifo<T> {
  size = 0;
  #first: FifoNode<T> | undefined;
  #last: FifoNode<T> | undefined;

  get first(): T | undefined {
    return this.#first?.value;
  }

  push(value: T): FifoNode<T> {
    const node: FifoNode<T> = { value, before: this.#last, after: undefined };
    if (this.#last) this.#last.after = node;
    else this.#first = node;
    this.#last = node;
    this.size++;
    return node;
  }

  /** Takes out the first value. */
  shift(): T | undefined {
    const node = this.#first;
    if (node) this.remove(node);
    return node?.value;
  }

  /** Takes out a node that is in this queue. */
  remove({ before, after }: FifoNode<T>): void {
    if (before) before.after = after;
    else this.#first = after;
    if (after) after.before = before;
    else this.#last = before;
    this.size--;
  }
}
