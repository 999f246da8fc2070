"""Opens a page in headless Chromium. Its folder is served on loopback, and its libraries come from npm."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from recipes import program
from runtimes import run_in_node

VISIT = """
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { chromium } from 'playwright-core';

const { browserPath, folder, visits } = JSON.parse(process.argv[1]);
let takesRanges;
const server = createServer((request, reply) => {
  const body = readFileSync(folder + decodeURIComponent(request.url));
  const range = takesRanges && /bytes=(\\d+)-(\\d+)/.exec(request.headers.range);
  reply.writeHead(range ? 206 : 200, request.url.endsWith('.html') ? { 'Content-Type': 'text/html' } : {});
  reply.end(range ? body.subarray(+range[1], +range[2] + 1) : body);
});
await new Promise(listening => server.listen(0, '127.0.0.1', listening));
const origin = `http://127.0.0.1:${server.address().port}/`;
const browser = await chromium.launch({ executablePath: browserPath, args: [
  '--disable-quic', '--disable-background-networking', '--disable-component-update', '--disable-sync',
  '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1', '--enable-unsafe-swiftshader',
] });
const results = [];
for (const { path, click, screenshot, ranges = true } of visits) {
  const page = await browser.newPage({ viewport: { width: 640, height: 400 } }), errors = [];
  takesRanges = ranges;
  page.setDefaultTimeout(120000);
  page.on('pageerror', error => errors.push(error.message));
  page.on('console', message => message.type() === 'error' && errors.push(message.text()));
  await page.route(url => !url.href.startsWith(origin) && url.protocol !== 'blob:', route => {
    const [, name, version, file] = /^https:..unpkg.com.([\\w-]+)@([\\d.]+)(.*)/.exec(route.request().url());
    const installed = JSON.parse(readFileSync(`node_modules/${name}/package.json`)).version;
    if (installed !== version) errors.push(`${name} is ${installed}, not ${version}`);
    const headers = { 'Access-Control-Allow-Origin': '*' };
    return route.fulfill({ path: `node_modules/${name}${file}`, headers });
  });
  await page.goto(origin + path);
  await page.waitForFunction(() => problem.textContent || window.map?.loaded() && map.areTilesLoaded());
  if (click) {
    const { x, y } = await page.evaluate(place => map.project(place), click);
    await page.mouse.click(x, y);
    await page.waitForSelector('.maplibregl-popup');
  }
  if (screenshot) await page.screenshot({ path: screenshot });
  results.push({ errors, ...await page.evaluate(() => ({
    problem: problem.textContent,
    title: document.title,
    view: window.map?.getBounds().toArray().flat(),
    shown: [...new Set(window.map?.queryRenderedFeatures().map(feature => feature.sourceLayer))].sort(),
    popup: [...document.querySelectorAll('caption, th, td')].map(cell => cell.textContent),
    images: document.images.length,
  })) });
  await page.close();
}
await browser.close();
server.close();
console.log(JSON.stringify(results));
"""


def visit_in_chromium(folder: Path, *visits: dict[str, Any]) -> list[dict[str, Any]]:
    """Each visit has a `path` in the folder, and may have a place to `click`, the path of a `screenshot` to
    take, and `ranges` set to false for a server that ignores them."""
    asked = {"browserPath": program("chromium"), "folder": str(folder), "visits": visits}
    results: list[dict[str, Any]] = run_in_node(VISIT, json.dumps(asked))
    return results
