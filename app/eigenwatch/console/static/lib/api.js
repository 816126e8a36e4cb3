// The public API. Paths are relative, so the console also works under a proxy's prefix.

const PATIENCE = 30_000;
const JOB_POLL = 400;

let clockSkew = 0;

/** The time by the service's clock, in milliseconds: a control-room PC's own may be wrong. */
export const now = () => Date.now() + clockSkew;

export class ApiError extends Error {
  constructor(status, message) {
    super(message);
    this.status = status; // 0 if there was no answer
  }
}

/** A tag for template strings that escapes what is put in: path`v1/monitors/${name}`. */
export const path = (parts, ...values) => String.raw(parts, ...values.map(encodeURIComponent));

/** Adds a query. Lists repeat their key; empty values are left out. */
export function withQuery(address, query = {}) {
  const pairs = Object.entries(query).flatMap(([key, value]) => [value].flat().map((one) => [key, one]));
  const text = String(new URLSearchParams(pairs.filter(([, value]) => value != null && value !== "")));
  return text ? `${address}?${text}` : address;
}

/** Like a query, but in the body, where a file and hundreds of tags have room. A list keeps its empty items. */
function formOf(fields) {
  const data = new FormData();
  for (const [key, value] of Object.entries(fields)) {
    if (value != null && value !== "") for (const one of [value].flat()) data.append(key, one);
  }
  return data;
}

async function request(method, address, { query, json, file, form, prefer } = {}) {
  const token = sessionStorage.getItem("token");
  const response = await fetch(withQuery(address, query), {
    method,
    headers: {
      ...(token && { Authorization: `Bearer ${token}` }),
      ...(prefer && { Prefer: prefer }),
      ...(!form && { "Content-Type": json ? "application/json" : "application/octet-stream" }),
    },
    body: json ? JSON.stringify(json) : form ? formOf(form) : file,
    cache: "no-store",
    signal: method === "GET" ? AbortSignal.timeout(PATIENCE) : null,
  }).catch(unanswered);
  if (!response.ok) {
    const problem = await response.json().catch(() => ({})); // a proxy's error page is no JSON
    throw new ApiError(response.status, problem.detail ?? `The service answered ${response.status}.`);
  }
  const skew = Date.parse(response.headers.get("Date")) - Date.now();
  clockSkew = Math.abs(skew) > 5000 ? skew : 0; // the header is only good to a second or two
  return response;
}

function unanswered() {
  throw new ApiError(0, "The service does not answer.");
}

export async function send(method, address, options) {
  const response = await request(method, address, options);
  return response.status === 204 ? null : response.json().catch(unanswered);
}

export const get = (address, query) => send("GET", address, { query });

/** Every item of a paged list. */
export async function getAll(address, query) {
  const items = [];
  let cursor;
  do {
    const page = await get(address, { ...query, limit: 1000, cursor });
    items.push(...page.items);
    cursor = page.next;
  } while (cursor);
  return items;
}

const isPassing = ({ status }) => [0, 408, 429].includes(status) || status >= 500;

/** Starts a job such as a training run, reports its progress, and gives its result. */
export async function runJob(address, options, report) {
  report({ progress: 0, stage: "Sending the data" });
  let job = await send("POST", address, { ...options, prefer: "respond-async" });
  while (job.state === "running") {
    report(job);
    await new Promise((resume) => setTimeout(resume, JOB_POLL));
    job = await get(path`v1/jobs/${job.id}`).catch((error) => {
      if (!isPassing(error)) throw error;
      return { ...job, stage: "No news from the service. Asking again…" }; // the job goes on without us
    });
  }
  if (job.state === "failed") throw new Error(job.error);
  return job.result;
}

/** A plain link could not carry the token. */
export async function download(address, query, filename) {
  const href = URL.createObjectURL(await (await request("GET", address, { query })).blob());
  Object.assign(document.createElement("a"), { href, download: filename }).click();
  setTimeout(() => URL.revokeObjectURL(href), PATIENCE);
}

/** The values that the service accepts for an option of a POST, the default first. */
export async function choices(route, option) {
  const { parameters } = (await get("openapi.json")).paths[route].post;
  const { schema } = parameters.find(({ name }) => name === option);
  return [...new Set([schema.default, ...schema.enum])];
}
