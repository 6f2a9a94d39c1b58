import { useState } from "preact/hooks";
import { api } from "../data/api.js";
import { connection, statusOf } from "../data/connection.js";
import { useAction } from "../data/use-action.js";
import logo from "../icon.svg";
import { hasToken, signIn, signOut } from "../session.js";
import { Button } from "../ui/button.js";
import { useModal } from "../ui/dialog.js";
import { Field } from "../ui/field.js";
import { Failure, Notice } from "../ui/states.js";

/** Covers the page. What is under it stays, so an edit outlasts the end of a session. */
export function SignIn({ linkProblem }: { linkProblem: string | undefined }) {
  const [again] = useState(hasToken);
  const modal = useModal();
  const [token, setToken] = useState("");
  const { run, busy, error } = useAction(async () => {
    signIn(token);
    await api.getSummary().catch((error) => {
      signOut();
      throw error;
    });
    connection.set("online");
  });
  // A 403 has its own reason, such as the scope that a JWT lacks.
  const refused = statusOf(error) === 401;
  return (
    <dialog ref={modal} class="sign-in" aria-labelledby="sign-in" onClose={() => modal.current?.showModal()}>
      <form
        class="stack"
        onSubmit={(event) => {
          event.preventDefault();
          run();
        }}
      >
        <img src={logo} alt="" width={40} height={40} />
        <div>
          <h1 id="sign-in">Sign in to the console</h1>
          <p class="muted">
            {again ? "Your session has ended. What you were doing is kept." : "For the operators of this server."}
          </p>
        </div>
        {linkProblem && <Notice tone="warning">{linkProblem}</Notice>}
        <Field label="Operator token" error={refused ? "That token is not an operator's, or has expired." : undefined}>
          {(control) => (
            <input
              {...control}
              type="password"
              autocomplete="current-password"
              required
              value={token}
              onInput={(event) => setToken(event.currentTarget.value)}
            />
          )}
        </Field>
        {!refused && <Failure error={error} />}
        <Button type="submit" variant="primary" busy={busy}>
          Sign in
        </Button>
        <p class="muted small">
          With <code>serve --console</code>, open the link that the command printed.
        </p>
      </form>
    </dialog>
  );
}
