"use strict";
// Heavy parts of a page arrive as gzipped HTML, and join the document when the reader comes near them.

async function unpack(script) {
  const base64 = script.textContent;
  const bytes = Uint8Array.fromBase64?.(base64) ?? Uint8Array.from(atob(base64), (c) => c.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).text();
}

function parsed(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  return template.content;
}

function contentOf(part) {
  return (part.unpacked ??= unpack(part.firstElementChild).then(parsed));
}

async function expand(part) {
  const content = await contentOf(part);
  nearby.unobserve(part);
  part.replaceWith(content);
}

const nearby = new IntersectionObserver(
  (entries) => entries.filter((entry) => entry.isIntersecting).forEach((entry) => expand(entry.target)),
  { rootMargin: "1500px" },
);

function expandWhenNear(root) {
  root.querySelectorAll(".packed").forEach((part) => nearby.observe(part));
}
