// @ts-check
/**
 * No request may leave the page's origin. The page carries this in a meta tag. Workers take a policy only from
 * response headers, so the `weightroom` command and the service worker send it too.
 */
export const CONTENT_SECURITY_POLICY = [
  "default-src 'self'",
  "script-src 'self' 'wasm-unsafe-eval'",
  "img-src 'self' blob: data:",
  "connect-src 'self' blob:",
  "object-src 'none'",
  "base-uri 'none'",
  "form-action 'none'",
].join("; ");

/** The worker that reads links may connect to any host, and may do nothing else that the page may not. */
const LINK_POLICY = "default-src 'none'; script-src 'self' 'wasm-unsafe-eval'; connect-src https: http:";

/** @param {string} path Of one of the site's files. */
export function policyFor(path) {
  return /(^|\/)assets\/links-worker-[\w-]+\.js$/.test(path) ? LINK_POLICY : CONTENT_SECURITY_POLICY;
}

/** A page that is served with these may share memory between workers, which training on several cores needs. */
export const ISOLATION_HEADERS = {
  "Cross-Origin-Opener-Policy": "same-origin",
  "Cross-Origin-Embedder-Policy": "require-corp",
};
