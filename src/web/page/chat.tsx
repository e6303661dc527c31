import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { call, useAction } from './client.js';
import { useDrafts } from './drafts.js';
import { useJob } from './live-job.js';
import { MentionBox, useMentionDraft } from './mention-box.js';
import { Alert, Button } from './parts.js';

export function Chat(): VNode {
  const { where, job } = useJob();
  const queued = job.messages.filter(({ hasFired }) => !hasFired);
  // The queued message that is being edited. Its draft is apart from the draft of the next message.
  const [edited, setEdited] = useState<{ id: string; text: string }>();
  const key = `${where.job} message ${edited?.id ?? ''}`;
  const [drafts, draft] = [useDrafts(), useMentionDraft(key, edited?.text)];
  const { text, expanded } = draft;
  const { error, act } = useAction();

  const send = (): void => {
    if (text.trim() === '') return;
    draft.setText(null);
    setEdited(undefined);
    const [method, route] = edited ? ['PUT', `messages/${edited.id}`] : ['POST', 'messages'];
    const giveBack = (fault: unknown): never => {
      draft.setText([expanded, drafts.get(key)].filter(Boolean).join('\n'));
      setEdited(edited);
      throw fault;
    };
    void act(() => call(method, route, where, { text: expanded }).catch(giveBack));
  };

  const onKey = (event: KeyboardEvent): void => {
    const { selectionStart } = event.currentTarget as HTMLTextAreaElement;
    const at = edited ? queued.findIndex(({ id }) => id === edited.id) : queued.length;
    const [isFirstLine, isLastLine] = [text.slice(0, selectionStart), text.slice(selectionStart)].map(
      (side) => !side.includes('\n'),
    );
    if (event.key === 'Enter' && !event.shiftKey) send();
    else if (event.key === 'ArrowUp' && at > 0 && isFirstLine) setEdited(queued[at - 1]);
    else if (event.key === 'ArrowDown' && edited && isLastLine) setEdited(queued[at + 1]);
    else if (event.key === 'Escape' && edited) {
      draft.setText(null);
      setEdited(undefined);
    } else return;
    event.preventDefault();
  };

  const chips = job.messages.map((message) => (
    <li key={message.id} aria-current={message.id === edited?.id}>
      {message.hasFired ? (
        <span title={message.text}>In every prompt: {message.text}</span>
      ) : (
        <Button title="Edit" onClick={() => setEdited(message)}>
          {message.text}
        </Button>
      )}
      <Button
        aria-label={`${message.hasFired ? 'Withdraw' : 'Remove'}: ${message.text}`}
        onClick={() => act(() => call('DELETE', `messages/${message.id}`, where))}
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
          project={where.project ?? ''}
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
