import type { Message } from '../control/inbox.js';
import type { Feedback, JobEvent, Redo, TurnStart } from './events.js';
import type { Question } from './question.js';

interface AskedQuestion extends Question {
  answer?: string;
  /** The answer from another machine that `answer` replaced when the two journals were joined. */
  rivalAnswer?: string;
  /** The question's phase has ended, or has been tried again without an answer. */
  isClosed?: boolean;
  /** While this is true, the phase that the question blocks gets no turn. */
  holds: boolean;
}

interface SentMessage extends Message {
  isAnswered: boolean;
  isWithdrawn?: boolean;
  /** The rounds of a discussion that had ended when the message came. */
  afterRounds: string[];
}

export interface Decision {
  turn: number;
  phase: string;
  task?: string;
  text: string;
}

/** What has passed between the agent and the user, folded from the journal. */
export class Dialogue {
  readonly questions = new Map<number, AskedQuestion>();
  decisions: Decision[] = [];
  /** The user's messages, in order. */
  readonly messages = new Map<string, SentMessage>();
  readonly redos: Redo[] = [];
  /** The pull request's failing checks and comments that have become tasks, by id. */
  readonly feedback = new Map<string, Feedback & { isAnswered?: boolean }>();
  private readonly ended = new Set<string>();
  private hasRepliedSinceRun = false;

  constructor(private readonly openTurns: ReadonlyMap<number, TurnStart>) {}

  /** The messages that have not been withdrawn. Every prompt repeats them. */
  get standing(): SentMessage[] {
    return [...this.messages.values()].filter(({ isWithdrawn }) => !isWithdrawn);
  }

  /** The open questions that block a whole phase. With no `phase`, returns those of every phase. */
  blocking(phase?: string): AskedQuestion[] {
    return [...this.questions.values()].filter(
      (question) =>
        !question.task && !question.answer && !question.isClosed && (phase ?? question.phase) === question.phase,
    );
  }

  /**
   * A user who runs again without answering has presumably cleared the obstacle, so blocked phases get another try. A
   * user who answered only some questions has not, so the other phases stay blocked.
   */
  beginRun(): void {
    if (!this.hasRepliedSinceRun) for (const question of this.blocking()) question.holds = false;
  }

  apply(event: JobEvent): void {
    switch (event.type) {
      case 'run-start':
        this.beginRun();
        break;
      case 'run-end':
        this.hasRepliedSinceRun = false;
        if (event.reason === 'done') this.close();
        break;
      case 'turn-start':
        if (!event.step) this.close(event.phase);
        break;
      case 'turn-end': {
        const { turn, phase, claim } = event;
        const task = this.openTurns.get(turn)?.task;
        for (const text of claim.decisions ?? [])
          if (!this.decisions.some((known) => known.text === text)) this.decisions.push({ turn, phase, task, text });
        break;
      }
      case 'phase-end':
        this.ended.add(event.phase);
        this.close(event.phase);
        break;
      case 'question': {
        const { number, phase, task, text } = event;
        this.questions.set(number, { number, phase, task, text, holds: true });
        break;
      }
      case 'answer': {
        const question = this.questions.get(event.question);
        if (question?.answer && question.answer !== event.text) question.rivalAnswer = question.answer;
        if (question) question.answer = event.text;
        this.hasRepliedSinceRun = true;
        break;
      }
      case 'feedback-answered':
        Object.assign(this.feedback.get(event.id) ?? {}, { isAnswered: true });
        break;
      case 'undo':
        if (event.stage !== 'done') break;
        this.decisions = this.decisions.filter(
          ({ phase, task = '' }) => phase !== event.phase || !(event.isWhole || event.tasks.includes(task)),
        );
        this.close(event.phase);
        break;
      case 'plan-updated':
        if (event.redo) this.redos.push(event.redo);
        for (const feedback of event.feedback ?? []) this.feedback.set(feedback.id, { ...feedback });
        for (const { phase, from, to = from } of event.edits ?? [])
          for (const question of this.questions.values())
            if (question.phase === phase && question.task === from) question.task = to;
        for (const question of this.questions.values())
          question.phase =
            event.moves.find(({ task, from }) => from === question.phase && task === question.task)?.to ??
            question.phase;
        break;
      case 'message':
        this.messages.set(event.id, { ...event, isAnswered: false, afterRounds: [...this.ended] });
        break;
      case 'message-answered':
        Object.assign(this.messages.get(event.id) ?? {}, { isAnswered: true });
        break;
      case 'message-withdrawn':
        Object.assign(this.messages.get(event.id) ?? {}, { isAnswered: true, isWithdrawn: true });
        break;
    }
  }

  private close(phase?: string): void {
    for (const question of this.blocking(phase)) question.isClosed = true;
  }
}
