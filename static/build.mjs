// Bundles the page into dist/, with the licence of every package that ends up in it.
import { readdir, readFile, rm, writeFile } from "node:fs/promises";
import { build } from "esbuild";

await rm("dist", { recursive: true, force: true });

const { metafile, warnings } = await build({
  entryPoints: [
    { in: "src/main.ts", out: "studio" },
    { in: "src/theme.ts", out: "theme" },
    { in: "src/canvas/layout-worker.ts", out: "layout" },
    { in: "src/stream.ts", out: "stream" },
    { in: "css/main.css", out: "studio" },
    { in: "icon.svg", out: "icon" },
  ],
  outdir: "dist",
  bundle: true,
  minify: true,
  format: "iife",
  target: "es2023",
  loader: { ".ttf": "file", ".svg": "copy" },
  metafile: true,
  logLevel: "warning",
});
// esbuild only warns of CSS that doesn't parse.
if (warnings.length) process.exit(1);

const packages = new Set(
  Object.keys(metafile.inputs).flatMap(
    (input) => input.match(/^.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? [],
  ),
);
const notices = [];
for (const folder of [...packages].sort()) {
  const { name, version, license } = JSON.parse(await readFile(`${folder}/package.json`, "utf8"));
  notices.push(`==== ${name} ${version} (${license})`);
  for (const file of await readdir(folder)) {
    if (/^licen[cs]e/i.test(file)) notices.push(await readFile(`${folder}/${file}`, "utf8"));
  }
}
await writeFile("dist/LICENSES.txt", notices.join("\n\n"));
