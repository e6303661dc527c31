import { readFileSync } from 'node:fs';
import { packagePath } from '../../system/paths.js';
import type { Handler } from '../context.js';

const completion: Handler<object> = async ([shell]) =>
  void process.stdout.write(readFileSync(packagePath('templates/completion', `ralphss.${shell}`)));

export default completion;
