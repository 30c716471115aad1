// Keeps a page up to date by fetching it again. The server renders and escapes all text.
//   [data-live]    is replaced when it changes, unless the user is working in it
//   [data-shape]   holds forms or charts, and is replaced only when that attribute changes
//   [data-figure]  is a Plotly figure
"use strict";

const served = new Map();
let plotly, latestRequest = 0;

function loadPlotly() {
  plotly ??= new Promise((onload) => {
    document.head.append(Object.assign(document.createElement("script"), { src: "/plotly.js", onload }));
  });
  return plotly;
}

async function draw(element) {
  await loadPlotly();
  const { data, layout } = JSON.parse(element.dataset.figure);
  const style = getComputedStyle(document.body);
  const line = style.getPropertyValue("--line");
  const axis = { gridcolor: line, zerolinecolor: style.getPropertyValue("--muted"), automargin: true };
  await Plotly.react(element, data, {
    ...layout,
    xaxis: { ...axis, zeroline: false, ...layout.xaxis },
    yaxis: { ...axis, ...layout.yaxis },
    font: { family: style.fontFamily, size: 12, color: style.getPropertyValue("--muted") },
    paper_bgcolor: "rgba(0,0,0,0)",
    plot_bgcolor: "rgba(0,0,0,0)",
    margin: { t: 10, r: 10, b: 30, l: 10 },
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom", traceorder: "normal" },
    uirevision: 1,
  }, { displayModeBar: false, responsive: true });
  element.dataset.drawn = "";
}

function adopt(root) {
  for (const region of root.querySelectorAll("[data-live]")) served.set(region.id, region.innerHTML);
  root.querySelectorAll("[data-figure]").forEach(draw);
}

function replace(region, fresh) {
  const link = region.contains(document.activeElement) && document.activeElement.getAttribute("href");
  const typed = region.querySelector("textarea")?.value;
  region.querySelectorAll("[data-drawn]").forEach((chart) => Plotly.purge(chart));
  region.replaceChildren(...fresh.cloneNode(true).childNodes);
  adopt(region);
  if (typed && region.querySelector("textarea")) region.querySelector("textarea").value = typed;
  if (link) [...region.querySelectorAll("a")].find((a) => a.getAttribute("href") === link)?.focus();
}

function update(page) {
  document.title = page.title;
  for (const fresh of page.querySelectorAll("[data-shape], [data-live], [data-figure]")) {
    const region = document.getElementById(fresh.id);
    if (!region) continue;
    if ("shape" in fresh.dataset && region.dataset.shape !== fresh.dataset.shape) {
      region.dataset.shape = fresh.dataset.shape;
      replace(region, fresh);
    } else if ("figure" in fresh.dataset && region.dataset.figure !== fresh.dataset.figure) {
      region.dataset.figure = fresh.dataset.figure;
      draw(region);
    } else if ("live" in fresh.dataset && served.get(fresh.id) !== fresh.innerHTML) {
      const selection = getSelection();
      if (!selection.isCollapsed && region.contains(selection.anchorNode)) continue;
      served.set(fresh.id, fresh.innerHTML);
      replace(region, fresh);
    }
  }
}

async function refresh() {
  const offline = document.getElementById("offline");
  const request = ++latestRequest;
  try {
    const response = await fetch(location.href, { signal: AbortSignal.timeout(10000) });
    if (response.redirected) return location.assign(response.url);
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    offline.hidden = response.ok;
    if (response.ok && request === latestRequest) update(page);
  } catch {
    offline.hidden = false;
  }
}

async function keepFresh(seconds) {
  for (;;) {
    await new Promise((wake) => setTimeout(wake, 1000 * seconds * (document.hidden ? 10 : 1)));
    await refresh();
  }
}

document.addEventListener("click", (event) => {
  const { confirm: question, back, print: wantsPrint } = event.target.dataset ?? {};
  if (question && !confirm(question)) event.preventDefault();
  if (back !== undefined) history.back();
  if (wantsPrint !== undefined) print();
});

const search = document.querySelector("input[type=search]");
search?.addEventListener("input", () => {
  history.replaceState(null, "", `?${new URLSearchParams(new FormData(search.form))}`);
  refresh();
});
document.addEventListener("keydown", (event) => {
  if (event.key === "/" && search && document.activeElement !== search) {
    event.preventDefault();
    search.focus();
  }
});

adopt(document);
if (Number(document.body.dataset.refreshes)) keepFresh(Number(document.body.dataset.refreshes));
