import {
  type ClientContext,
  client,
  PROTOCOL_VERSION,
  type PromptResponse,
  type RequestPermissionRequest,
  type RequestPermissionResponse,
  type SessionConfigOption,
  type Stream,
} from '@agentclientprotocol/sdk/unstable';
import type { Failure } from '../../job/journal/events.js';
import { errorMessage } from '../../system/errors.js';
import { packageVersion } from '../../system/paths.js';
import type { AgentCall, AgentResult } from '../agent.js';
import { withSlashEscaped } from '../agent-process.js';
import { classify } from '../classify.js';
import { count, object, text } from '../json.js';
import { sessionNotResumed, warning } from '../notices.js';
import { requestsOf } from '../prices.js';
import { wantsLogin, withLogin } from './login.js';
import { Updates } from './updates.js';

const READ_ONLY_TOOL_KINDS = ['read', 'search', 'think'];
const MOST_REFUSALS = 3;
const OPTION_NAMES = { model: /^model$/i, thought_level: /thought|effort|reasoning/i };

/** The ACP messages of one turn, from `initialize` to the answer to the prompt. */
export class Conversation {
  private readonly updates: Updates;
  private sessionId: string | undefined;
  private agentName = '';
  private response: PromptResponse | undefined;
  /** The answer to every prompt of the turn. There are several if a refused tool call made us prompt again. */
  private readonly responses: PromptResponse[] = [];
  private failure: Failure | undefined;
  /** Until the prompt is sent, updates only replay the history of a resumed session, and are ignored. */
  private isPromptSent = false;
  private wasRefused = false;

  constructor(
    private readonly call: AgentCall,
    private model: string | undefined,
  ) {
    this.updates = new Updates(call);
  }

  async hold(stream: Stream): Promise<void> {
    await client({ name: 'ralphss' })
      .onNotification(
        'session/update',
        ({ params }) =>
          void (this.isPromptSent && params.sessionId === this.sessionId && this.updates.take(params.update)),
      )
      .onRequest('session/request_permission', ({ params }) => this.permit(params))
      .connectWith(stream, (agent) => this.ask(agent))
      .catch((error: unknown) => {
        const { code, data } = object(error);
        // An error with no code means that the connection closed. The process's exit code and stderr say more.
        if (typeof code !== 'number') return;
        const more = text(data) || text(object(data).details) || text(object(data).message);
        const message = [errorMessage(error), more].filter(Boolean).join(': ');
        // ACP uses -32000 for "login needed", but JSON-RPC servers also use that code for any error.
        const isLogin = code === -32_000 && !['limit', 'outage'].includes(classify(message).kind);
        this.failure = classify(
          message,
          isLogin ? { kind: 'auth' } : { status: code >= 400 ? code : count(object(data).status) },
        );
      });
    this.updates.flush();
  }

  get result(): AgentResult & { isAnswered: boolean } {
    const { response, sessionId, updates, model } = this;
    const isCopilot = /copilot/i.test(this.agentName);
    const usage = updates.usageOf(this.responses);
    const said = updates.finalText;
    // Copilot sends its errors as if they were the model's answer. A text with a status block did come from the model.
    const isError = /^Error: /.test(said) && !said.includes('---RALPH_STATUS---');
    const errorAsAnswer = (isCopilot || !usage?.outputTokens) && isError ? classify(said.trim()) : undefined;
    const early =
      response && response.stopReason !== 'end_turn'
        ? ({ kind: 'error', message: `The agent ended early (${response.stopReason}).` } as const)
        : undefined;
    return {
      text: said,
      usage,
      requests: usage && [requestsOf(usage, model)],
      sessionId,
      contextTokens: updates.contextTokens,
      failure: this.failure ?? errorAsAnswer ?? early,
      isAnswered: response !== undefined,
    };
  }

  private async ask(agent: ClientContext): Promise<void> {
    const { isVerbatim, signal } = this.call;
    const hello = await agent.request('initialize', {
      protocolVersion: PROTOCOL_VERSION,
      clientInfo: { name: 'ralphss', version: packageVersion() },
    });
    this.agentName = hello.agentInfo?.name ?? '';
    if (hello.protocolVersion !== PROTOCOL_VERSION) {
      this.failure = {
        kind: 'setup',
        message: `The agent uses version ${hello.protocolVersion} of the Agent Client Protocol, and ralphss needs version ${PROTOCOL_VERSION}.`,
      };
      return;
    }
    const { loadSession, sessionCapabilities } = hello.agentCapabilities ?? {};
    const resume = sessionCapabilities?.resume ? 'session/resume' : loadSession ? 'session/load' : undefined;
    const session = await withLogin(agent, hello.authMethods ?? [], () => this.open(agent, resume));
    const { sessionId } = this;
    if (!sessionId) return;
    await this.setModelAndEffort(agent, session);
    if (signal.aborted || this.failure) return;
    signal.addEventListener('abort', () => void agent.notify('session/cancel', { sessionId }).catch(() => {}));
    const prompt = this.call.session?.news ?? this.call.prompt;
    const sent = isVerbatim ? prompt : withSlashEscaped(prompt);
    if (sent !== prompt) this.call.onPromptChanged(sent);
    this.isPromptSent = true;
    // Some agents end their turn with no answer when a tool call is refused. They are prompted to go on.
    for (let words = sent, round = 0; round <= MOST_REFUSALS; words = this.call.render('prompt/refused', {}), round++) {
      this.wasRefused = false;
      this.response = undefined;
      const response = await agent.request('session/prompt', { sessionId, prompt: [{ type: 'text', text: words }] });
      // Some agents answer a cancel as if they had finished their work.
      this.response = signal.aborted ? { ...response, stopReason: 'cancelled' } : response;
      this.responses.push(this.response);
      if (!this.wasRefused || this.updates.finalText.trim() || signal.aborted) return;
    }
  }

  private async open(
    agent: ClientContext,
    resume: 'session/resume' | 'session/load' | undefined,
  ): Promise<{ configOptions?: SessionConfigOption[] | null }> {
    const { cwd, session, onEvent } = this.call;
    const resumed =
      session &&
      resume &&
      (await agent.request(resume, { sessionId: session.id, cwd, mcpServers: [] }).then(
        (answer) => answer ?? {},
        (error: unknown) => (wantsLogin(error) ? Promise.reject(error) : undefined),
      ));
    if (resumed) {
      this.sessionId = session.id;
      return resumed;
    }
    if (session) onEvent(sessionNotResumed('The agent', session.id));
    if (session?.news) this.call.onPromptChanged(this.call.prompt);
    this.call.session = undefined;
    const fresh = await agent.request('session/new', { cwd, mcpServers: [] });
    this.sessionId = fresh.sessionId;
    return fresh;
  }

  /** Sets the model and the effort through the session options that the agent offers. */
  private async setModelAndEffort(
    agent: ClientContext,
    session: { configOptions?: SessionConfigOption[] | null },
  ): Promise<void> {
    let options = session.configOptions ?? [];
    // The protocol lets an option have no category.
    const optionFor = (category: keyof typeof OPTION_NAMES): SessionConfigOption | undefined =>
      options.find((option) => option.category === category) ??
      options.find((option) => !option.category && OPTION_NAMES[category].test(option.id));
    const sessionId = this.sessionId ?? '';
    for (const [category, value, flag] of [
      ['model', this.model, 'The model'],
      ['thought_level', this.call.settings.effort, '--effort'],
    ] as const) {
      const option = optionFor(category);
      if (!value) continue;
      try {
        if (option) {
          // The answer lists all the options again, because the chosen model may offer different options.
          const answer = await agent.request('session/set_config_option', { sessionId, configId: option.id, value });
          options = answer?.configOptions ?? options;
        } else if (category === 'model') await agent.request('session/set_model', { sessionId, modelId: value });
        else this.call.onEvent(warning('--effort is skipped, since the agent offers no such option.'));
      } catch (error) {
        this.failure = { kind: 'setup', message: `${flag} ${value} was refused: ${errorMessage(error)}` };
      }
    }
    this.model ??=
      text(optionFor('model')?.currentValue) || text(object(object(session).models).currentModelId) || undefined;
  }

  /**
   * Answers a request for permission. The option is chosen by kind, because ids differ between agents. "Always allow"
   * is the last choice, because some agents save it to the user's settings.
   */
  private permit({ toolCall, options }: RequestPermissionRequest): RequestPermissionResponse {
    const kind = this.updates.kindOf(toolCall) ?? '';
    const isAllowed = !this.call.signal.aborted && (this.call.access === 'work' || READ_ONLY_TOOL_KINDS.includes(kind));
    this.updates.takeTool({ ...toolCall, status: 'in_progress' });
    this.wasRefused ||= !isAllowed;
    const kinds = isAllowed ? ['allow_once', 'allow_always'] : ['reject_once'];
    const [option] = kinds.flatMap((wanted) => options.filter((one) => one.kind === wanted));
    return {
      outcome:
        option && !this.call.signal.aborted
          ? { outcome: 'selected', optionId: option.optionId }
          : { outcome: 'cancelled' },
    };
  }
}
