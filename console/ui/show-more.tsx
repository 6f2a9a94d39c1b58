import { digits } from "./count.js";

/** Ends a list that has `left` more items than it shows. */
export function ShowMore({ left, onClick }: { left: number; onClick: () => void }) {
  return (
    <button type="button" class="more" onClick={onClick}>
      Show more ({digits(left)} left)
    </button>
  );
}
