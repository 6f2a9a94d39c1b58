import { useState } from "preact/hooks";
import { digits } from "./count.js";

// Characters that draw nothing, pass for a space, or turn their neighbours around.
const HIDDEN = /((?![ \n\t])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800])/u;
// Prose needs some of them: joiners, marks of direction, emoji selectors, and other spaces.
const HIDDEN_IN_PROSE = new RegExp(`(?![\\r\\u200c-\\u200f\\u061c\\p{Zs}]|\\ufe0f)${HIDDEN.source}`, "u");

const FIRST_SHOWN = 1200;
// To lay out megabytes at once would stall the page.
const MORE_SHOWN = 50_000;

/** Whether `text` has a character that `<Text exact>` would mark. */
export const hasHidden = (text: string) => HIDDEN.test(text);

const codeOf = (character: string) => character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0");

interface TextProps {
  /** For a name or a value, where every character counts: all hidden ones are marked, and it reads left to right. */
  exact?: boolean;
  /** How many characters are shown before the reader asks for more. */
  limit?: number;
  children: string;
}

/** What a caller, a peer or a model wrote. It cannot affect the text around it, and hidden characters show as codes. */
export function Text({ exact = false, limit = FIRST_SHOWN, children: text }: TextProps) {
  const [more, setMore] = useState(0);
  const shown = text.slice(0, limit + more).replace(/[\ud800-\udbff]$/, (half) => (text[limit + more] ? "" : half));
  const rest = text.length - shown.length;
  const pieces = shown.split(exact ? HIDDEN : HIDDEN_IN_PROSE);
  return (
    <>
      <bdi class="text" dir={exact ? "ltr" : "auto"}>
        {pieces.map((piece, index) =>
          index % 2 ? (
            <span key={index} class="hidden-character" title="A character that would not be seen">
              U+{codeOf(piece)}
            </span>
          ) : (
            piece
          ),
        )}
      </bdi>
      {rest > 0 && (
        <button type="button" class="more" onClick={() => setMore(more + MORE_SHOWN)}>
          Show more ({digits(rest)} characters left)
        </button>
      )}
    </>
  );
}
