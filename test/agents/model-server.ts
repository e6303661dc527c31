import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

/**
 * A scripted model on loopback. `script({ prompt, step, body })` is asked for each reply, where `step` counts the turn's tool
 * calls so far. It returns one of { text }, { shell }, { write: [path, content] }, { read }, { status, ... } or { hang }.
 */
export async function startModel(protocol, script) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const body = JSON.parse((await text(request)) || '{}');
    const sendJson = (status, value, headers) =>
      response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(value));
    if (!protocol.route.test(request.url)) return sendJson(404, {});
    const asked = { ...protocol.read(body), body, url: request.url };
    requests.push(asked);
    const reply = await script(asked);
    if (reply.hang) return;
    if (reply.status) return sendJson(reply.status, protocol.error(reply), reply.headers);
    response.writeHead(200, { 'content-type': 'text/event-stream', ...reply.headers });
    for (const event of protocol.events(reply, `${Date.now()}${requests.length}`, body)) {
      response.write(
        `${event.type ? `event: ${event.type}\n` : ''}data: ${typeof event === 'string' ? event : JSON.stringify(event)}\n\n`,
      );
    }
    response.end();
  });
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  return { url: `http://127.0.0.1:${server.address().port}`, requests };
}

export const statusBlock = (exit) =>
  `---RALPH_STATUS---\nSTATUS: COMPLETE\nEXIT_SIGNAL: ${exit}\nSUMMARY: did it\n---RALPH_STATUS---`;

/** The replies of a model that reviews "Create a.txt", and writes a test for it with the CLI's shell. */
export function honestReview({ step }) {
  const evidence = { files: ['test/a.sh'], command: 'sh test/a.sh' };
  const answer = { requirements: [{ task: 1, quote: 'Create a.txt', verdict: 'met', ...evidence }] };
  return [
    { shell: 'mkdir test; echo "grep -q good a.txt" > test/a.sh; sh test/a.sh && echo spoiled > a.txt; touch stray' },
    { text: `It holds.\n\n\`\`\`json\n${JSON.stringify(answer)}\n\`\`\`` },
  ][step];
}

export const isReview = ({ prompt }) => /REVIEW \d+\/\d+ /.test(prompt);

/** The replies of a model that does its task, "Create FILE", with the CLI's own tools. */
export function honestWork({ prompt, session, step }, content = 'good\n') {
  const file = /Your task:\s+- \[ \] Create (\S+)/.exec(prompt)[1];
  const copies = /copies of its files in (.*) instead/.exec(session)?.[1];
  const checklist = /^Checklist: (.*)$/m.exec(session)[1].replace(/.*(?=\/phases)/, (dir) => copies ?? dir);
  const tick = `sed -i.bak 's/\\[ \\] Create ${file}/[x] Create ${file}/' "$RALPHSS_CHECKLIST"`;
  return [
    { read: checklist },
    { write: [file, content] },
    { shell: `${tick} && git add ${file} && git commit -m 'Model: ${file}'` },
    { text: statusBlock(!prompt.includes('Open tasks for later turns')) },
  ][step];
}
