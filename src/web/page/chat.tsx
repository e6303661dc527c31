import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { useAction } from './client.js';
import { useDrafts } from './drafts.js';
import { useJob } from './live-job.js';
import { MentionBox, useMentionDraft } from './mention-box.js';
import { Alert, Button } from './parts.js';

export function Chat(): VNode {
  const { where, job, post } = useJob();
  const queued = job.messages.filter(({ hasFired }) => !hasFired);
  const drafts = useDrafts();
  const [picked, setPicked] = useState<string>();
  // An edit of a queued message has a draft of its own. It stays in the box until it is sent or cancelled, and it
  // becomes a new message if the run takes the old one meanwhile.
  const prefix = `${where.job} message `;
  const unsent = Object.keys(drafts.all).find((name) => name.startsWith(prefix) && name !== prefix && drafts.get(name));
  const key = queued.some(({ id }) => id === picked) ? prefix + picked : (unsent ?? prefix);
  const edited = queued.find(({ id }) => prefix + id === key);
  const draft = useMentionDraft(key, edited?.text);
  const { text, expanded } = draft;
  const { error, act } = useAction();

  const clear = (): void => {
    draft.setText(null);
    setPicked(undefined);
  };
  const send = (): void => {
    if (text.trim() === '') return;
    clear();
    const giveBack = (fault: unknown): never => {
      draft.setText([expanded, drafts.get(key)].filter(Boolean).join('\n'));
      throw fault;
    };
    void act(() => post(edited ? 'revise' : 'say', { id: edited?.id, text: expanded }).catch(giveBack));
  };

  const onKey = (event: KeyboardEvent): void => {
    const { selectionStart } = event.currentTarget as HTMLTextAreaElement;
    const at = edited ? queued.indexOf(edited) : queued.length;
    const [isFirstLine, isLastLine] = [text.slice(0, selectionStart), text.slice(selectionStart)].map(
      (side) => !side.includes('\n'),
    );
    if (event.key === 'Enter' && !event.shiftKey) send();
    else if (event.key === 'ArrowUp' && at > 0 && isFirstLine) setPicked(queued[at - 1]?.id);
    else if (event.key === 'ArrowDown' && edited && isLastLine) setPicked(queued[at + 1]?.id);
    else if (event.key === 'Escape' && key !== prefix) clear();
    else return;
    event.preventDefault();
  };

  const chips = job.messages.map((message) => (
    <li key={message.id} aria-current={message.id === edited?.id}>
      {message.hasFired ? (
        <span title={message.text}>In every prompt: {message.text}</span>
      ) : (
        <Button title="Edit" onClick={() => setPicked(message.id)}>
          {message.text}
        </Button>
      )}
      <Button
        aria-label={`${message.hasFired ? 'Withdraw' : 'Remove'}: ${message.text}`}
        onClick={() => act(() => post('withdraw', { id: message.id }))}
      >
        ×
      </Button>
    </li>
  ));
  return (
    <div class="chat">
      <Alert text={error} />
      <ul class="chips" aria-label="Messages">
        {chips}
      </ul>
      <div class="row">
        <MentionBox
          label="Message"
          placeholder={
            job.isDiscussion ? 'Add a remark for the next round' : 'Tell the agent something; @ picks a file'
          }
          rows={Math.min(6, text.split('\n').length)}
          draft={draft}
          onKey={onKey}
        />
        <Button onClick={send} disabled={text.trim() === ''}>
          {edited ? 'Save' : 'Send'}
        </Button>
      </div>
    </div>
  );
}
