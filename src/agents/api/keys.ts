export const OWN_KEY = 'RALPHSS_API_KEY';
/** The variable that holds each vendor's key, by origin. A vendor's key is never sent to any other server. */
export const VENDOR_KEYS: Record<string, string> = {
  'https://api.openai.com': 'OPENAI_API_KEY',
  'https://openrouter.ai': 'OPENROUTER_API_KEY',
};
export const KEY_VARIABLES: readonly string[] = [OWN_KEY, ...Object.values(VENDOR_KEYS)];
