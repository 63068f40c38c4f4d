// Every page works without this file. It adds live updates, copying, the step drawer, the plan's joins and shortcuts.

const all = (selector, within = document) => [...within.querySelectorAll(selector)];

async function fetchPage(url) {
  const reply = await fetch(url, { signal: AbortSignal.timeout(15000) });
  if (!reply.ok) throw new Error(`${url} answered ${reply.status}`);
  return new DOMParser().parseFromString(await reply.text(), "text/html");
}

// Live updates: the page is fetched again, and each [data-live] region that differs is replaced.

const served = new Map(all("[data-live]").map((region) => [region.id, region.innerHTML]));

function isInUse(region) {
  const selection = getSelection();
  const selected = !selection.isCollapsed && region.contains(selection.anchorNode);
  const typedIn = all("input:not([type=hidden])", region).some((input) => input.value !== input.defaultValue);
  return selected || typedIn || (region.matches("select") && region.matches(":focus"));
}

function update(region, fresh) {
  const focused = region.contains(document.activeElement) && document.activeElement.closest("[id]");
  const folds = all("details[id]", region).map((fold) => [fold.id, fold.open]);
  const scrolled = region.querySelector(".graph")?.scrollLeft;
  const chosen = region.value;
  served.set(region.id, fresh.innerHTML);
  region.replaceChildren(...fresh.childNodes);
  if (region.matches("select")) region.value = all("option", region).some((each) => each.value === chosen) ? chosen : "";
  for (const [id, open] of folds) document.getElementById(id)?.toggleAttribute("open", open);
  if (scrolled) region.querySelector(".graph")?.scrollTo(scrolled, 0);
  if (focused) document.getElementById(focused.id)?.focus({ preventScroll: true });
}

async function refresh() {
  const page = await fetchPage(location.href);
  let postponed = false;
  for (const region of all("[data-live]")) {
    const fresh = page.getElementById(region.id);
    if (!fresh || fresh.innerHTML === served.get(region.id)) continue;
    if (isInUse(region)) postponed ||= !region.matches("select");
    else update(region, fresh);
  }
  document.getElementById("paused").hidden = !postponed;
  document.title = page.title;
  if (!postponed) document.body.dataset.refresh = page.body.dataset.refresh;
  drawJoins();
  if (drawer?.open) await fillDrawer(drawer.dataset.url);
}

async function keepFresh() {
  for (let seconds; (seconds = Number(document.body.dataset.refresh)); ) {
    await new Promise((resume) => setTimeout(resume, seconds * 1000));
    document.getElementById("offline").hidden = await refresh().then(() => true, () => false);
  }
}

// A step opens beside its plan.

const drawer = document.getElementById("drawer");
let inDrawer = "";

async function fillDrawer(url) {
  const article = (await fetchPage(url)).querySelector("article");
  if (article.innerHTML === inDrawer) return;
  inDrawer = article.innerHTML;
  drawer.lastElementChild.replaceChildren(article);
}

async function openStep(link) {
  try {
    await fillDrawer((drawer.dataset.url = link.href));
    drawer.dataset.opener = link.id;
    drawer.showModal();
  } catch {
    location.assign(link.href); // that page says what is wrong
  }
}

// The step may have been replaced meanwhile, so the browser cannot give the focus back by itself.
drawer?.addEventListener("close", () => document.getElementById(drawer.dataset.opener)?.focus());

// The style sheet draws the plan as a tree. These are the edges that make it a graph.

function drawJoins() {
  const graph = document.querySelector(".plan");
  if (!graph) return;
  const make = (tag) => document.createElementNS("http://www.w3.org/2000/svg", tag);
  const svg = graph.querySelector("svg") ?? graph.appendChild(make("svg"));
  const origin = svg.getBoundingClientRect();
  const edges = all("[data-joins]", graph).flatMap((step) =>
    step.dataset.joins.split(" ").map((number) => {
      const from = document.getElementById(`step-${number}`).getBoundingClientRect();
      const to = step.getBoundingClientRect();
      const [x1, y1] = [from.right - origin.x, from.y + from.height / 2 - origin.y];
      const [x2, y2] = [to.left - origin.x, to.y + to.height / 2 - origin.y];
      const path = make("path");
      path.setAttribute("d", `M${x1} ${y1}H${x2 - 28}C${x2 - 8} ${y1} ${x2 - 20} ${y2} ${x2} ${y2}`);
      return path;
    }),
  );
  svg.replaceChildren(...edges);
}

async function copy(button) {
  const code = button.previousElementSibling;
  try {
    await navigator.clipboard.writeText(code.textContent);
    button.textContent = "Copied";
  } catch {
    // Browsers keep the clipboard from pages served over plain HTTP.
    getSelection().selectAllChildren(code);
    button.textContent = document.execCommand("copy") ? "Copied" : "Selected";
  }
  setTimeout(() => (button.textContent = "Copy"), 1500);
}

document.addEventListener("click", (event) => {
  const step = event.target.closest("[data-drawer]");
  if (event.target.matches("[data-copy]")) copy(event.target);
  else if (event.target === drawer) drawer.close();
  else if (step && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
    event.preventDefault();
    openStep(step);
  }
});

document.addEventListener("keydown", (event) => {
  if (event.target.matches("textarea") && event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
    event.target.form.requestSubmit();
  }
  if (event.target.matches("input, textarea, select") || event.ctrlKey || event.metaKey || event.altKey) return;
  const stops = all("a.row, a.node");
  const move = { j: 1, k: -1 }[event.key];
  const target = move
    ? stops[stops.indexOf(document.activeElement) + move]
    : all("[data-key]").find((field) => field.dataset.key === event.key);
  if (target) {
    event.preventDefault();
    target.focus();
  }
});

// A double click sends a form once.
document.addEventListener("submit", (event) => {
  if (event.target.method !== "post") return;
  if (event.timeStamp - (event.target.sentAt ?? -Infinity) < 3000) event.preventDefault();
  else event.target.sentAt = event.timeStamp;
});

// Back would show what was chosen for the next page over the list of this one.
addEventListener("pageshow", (event) => event.persisted && all("form[role=search]").forEach((form) => form.reset()));

addEventListener("resize", drawJoins);
drawJoins();
keepFresh();
