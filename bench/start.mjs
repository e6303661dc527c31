import { execFileSync } from 'node:child_process';
import { BIN, env, median, row } from './support.mjs';

export default function start() {
  const time = (...args) => {
    const began = performance.now();
    execFileSync(process.execPath, args, { env });
    return performance.now() - began;
  };
  const pairs = Array.from({ length: 31 }, () => [time('-e', '0'), time(BIN, '--help')]);
  const [bare, help] = [0, 1].map((index) => median(pairs.map((pair) => pair[index])));
  row('node -e 0', `${bare.toFixed(0)} ms`);
  row('ralphss --help', `${help.toFixed(0)} ms (${(help / bare).toFixed(2)}×)`);
}
