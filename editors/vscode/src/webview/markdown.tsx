// The model's words. HTML in them stays text, an image is never loaded, and a link leads only to a
// web page or to one of the project's files.

import highlighter from "highlight.js/lib/common";
import markdownIt from "markdown-it";
import { useContext, useMemo } from "preact/hooks";
import { request, runs } from "./extension";
import { type Files, FilesContext } from "./project";

const markdown = markdownIt({
  html: false,
  highlight: (code, language) =>
    highlighter.getLanguage(language) ? highlighter.highlight(code, { language }).value : "",
}).disable("image");
const { escapeHtml } = markdown.utils;
const { rules } = markdown.renderer;
const { fence } = rules;

const fileLink = (name: string) => `<a href="#" class="file" data-file="${escapeHtml(name)}">`;
const filesIn = (env: unknown) => (env as { files: Files }).files;

rules.link_open = (tokens, index, _, env) => {
  const href = String(tokens[index]?.attrGet("href") ?? "");
  if (/^https?:\/\//i.test(href))
    return `<a href="${escapeHtml(href)}" title="${escapeHtml(href)}">`;
  const name = markdown.normalizeLinkText(href);
  return filesIn(env).find(name) ? fileLink(name) : "<a>";
};

rules.code_inline = (tokens, index, _, env) => {
  const text = tokens[index]?.content ?? "";
  const code = `<code>${escapeHtml(text)}</code>`;
  return filesIn(env).find(text) ? `${fileLink(text)}${code}</a>` : code;
};

const COPY =
  '<button class="icon copy" title="Copy" aria-label="Copy"><span class="codicon codicon-copy"></span></button>';
rules.fence = (...given) => `<div class="code">${COPY}${fence?.(...given) ?? ""}</div>`;

export function Markdown({ text }: { text: string }) {
  const files = useContext(FilesContext);
  const html = useMemo(() => markdown.render(text, { files }), [text, files]);

  function click(event: MouseEvent) {
    const clicked = (event.target as Element).closest<HTMLElement>("[data-file], .copy");
    if (!clicked) return;
    event.preventDefault();
    event.stopPropagation();
    const name = clicked.dataset.file;
    if (name) void runs("assay.file.open", files.find(name))();
    else void request("copy", clicked.nextElementSibling?.textContent ?? "");
  }

  // eslint-disable-next-line no-restricted-syntax -- markdown-it has escaped all of the text.
  return <div class="markdown" onClick={click} dangerouslySetInnerHTML={{ __html: html }} />;
}
