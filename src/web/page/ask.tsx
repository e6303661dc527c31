import type { VNode } from 'preact';
import { useContext } from 'preact/hooks';
import { useAction } from './client.js';
import { useDraft } from './drafts.js';
import { JobContext } from './live-job.js';
import { Alert } from './parts.js';

interface Props {
  /** With no label, there is only the button. */
  label?: string;
  /** Tells the drafts of two fields with the same label apart. */
  about?: string;
  initial?: string;
  isOptional?: boolean;
  button: string;
  onSend(text: string): Promise<unknown>;
}

/** A button, with a field for a line of text that is kept until it has been sent. */
export function Ask({ label, about = '', initial, isOptional, button, onSend }: Props): VNode {
  const [text, setText] = useDraft([useContext(JobContext)?.where.job, label, about].join(' '), initial);
  const { error, isBusy, act } = useAction();
  const submit = (event: Event): void => {
    event.preventDefault();
    void act(() => onSend(text).then(() => label && setText(null)));
  };
  return (
    <form class="ask" onSubmit={submit}>
      {label && (
        <input aria-label={label} placeholder={label} value={text} onInput={(e) => setText(e.currentTarget.value)} />
      )}
      <button type="submit" class="primary" disabled={isBusy || (Boolean(label) && !isOptional && text.trim() === '')}>
        {button}
      </button>
      <Alert text={error} />
    </form>
  );
}
