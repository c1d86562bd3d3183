// GitHub's API for the real `gh`, on a Unix socket, over a bare repository. Each query is checked against GitHub's
// schema and run by it. Usage: node github.cjs FOLDER
//
// A test writes FOLDER/world.json: what CI and people have done. This writes pulls.json and requests.log.
const { execFileSync } = require("child_process");
const fs = require("fs");
const http = require("http");
const { buildClientSchema, graphql } = require("graphql");

const folder = process.argv[2];
const described = JSON.parse(fs.readFileSync(`${process.env.NODE_PATH}/@octokit/graphql-schema/schema.json`));
const schema = buildClientSchema(described.data ?? described, { assumeValid: true });
const pulls = [];
const world = () => JSON.parse(fs.readFileSync(`${folder}/world.json`));
const git = (...args) => execFileSync("git", ["-C", `${folder}/remote`, ...args], { encoding: "utf8" }).trim();
const tip = (branch) => git("rev-parse", `refs/heads/${branch}`);
const urlOf = (pull) => `https://github.com/acme/shop/pull/${pull.number}`;
const save = () => {
  fs.writeFileSync(`${folder}/next.json`, JSON.stringify(pulls));
  fs.renameSync(`${folder}/next.json`, `${folder}/pulls.json`);
};
const stateOf = (pull) => (pull.mergedAs ? "MERGED" : world()[`closed ${pull.number}`] ? "CLOSED" : "OPEN");

const list = (nodes) => ({ first, last, after }) => {
  const from = last ? Math.max(0, nodes.length - last) : Number(after ?? 0);
  const to = from + (first ?? last);
  return { nodes: nodes.slice(from, to), pageInfo: { hasNextPage: to < nodes.length, endCursor: `${to}` } };
};

function mergedTree(pull) {
  try {
    return git("merge-tree", "--write-tree", tip(pull.base), tip(pull.head));
  } catch {
    return null;
  }
}

function commit(oid) {
  const runs = (world()[`checks ${oid}`] ?? []).map(({ name, conclusion, id }) => ({
    __typename: "CheckRun", name, conclusion, databaseId: id, status: conclusion ? "COMPLETED" : "IN_PROGRESS",
  }));
  return { __typename: "Commit", oid, statusCheckRollup: runs.length ? { contexts: list(runs) } : null };
}

function written(said, at) {
  const review = { state: said.state ?? "COMMENTED", authorCanPushToRepository: said.writes ?? false };
  return {
    id: `comment-${at}`, body: said.body ?? "", viewerDidAuthor: false, pullRequestReview: review, ...review,
    authorAssociation: said.writes ? "MEMBER" : "NONE",
    author: { __typename: said.bot ? "Bot" : "User", login: said.by },
  };
}

function node(pull) {
  const head = pull.mergedHead ?? tip(pull.head);
  const said = (world()[`said ${pull.number}`] ?? []).map((it, at) => ({ ...written(it, at), given: it }));
  const reviews = said.filter((it) => it.given.state);
  const thread = (it) => ({ isResolved: false, path: it.given.path, line: it.given.line, comments: list([it]) });
  return {
    __typename: "PullRequest", id: `${pull.number}`, number: pull.number, url: urlOf(pull), title: pull.title,
    state: stateOf(pull), isDraft: pull.draft ?? false, isCrossRepository: false, isInMergeQueue: false,
    isMergeQueueEnabled: false, mergeStateStatus: "CLEAN", headRepositoryOwner: { __typename: "User", id: "1", login: "acme" },
    headRefName: pull.head, headRefOid: head, baseRefName: pull.base, baseRef: { target: commit(tip(pull.base)) },
    mergeable: () => (mergedTree(pull) ? "MERGEABLE" : "CONFLICTING"),
    mergeCommit: pull.mergedAs && { oid: pull.mergedAs },
    commits: list([{ commit: commit(head) }]),
    reviews: list(reviews),
    latestOpinionatedReviews: list(reviews.filter((it) => it.given.writes)),
    reviewThreads: list(said.filter((it) => it.given.path).map(thread)),
    comments: list(said.filter((it) => !it.given.state && !it.given.path)),
  };
}

const root = {
  viewer: { login: "me" },
  resource: ({ url }) => pulls.filter((pull) => urlOf(pull) === url).map(node)[0],
  repository: {
    id: "shop", name: "shop", sshUrl: "git@github.com:acme/shop.git", owner: { __typename: "User", login: "acme" }, hasIssuesEnabled: true, hasWikiEnabled: false,
    viewerPermission: "WRITE", defaultBranchRef: { name: "main" }, isPrivate: false,
    mergeCommitAllowed: true, rebaseMergeAllowed: true, squashMergeAllowed: true,
    pullRequest: ({ number }) => node(pulls[number - 1]),
    pullRequests: (asked) => list(pulls.filter((it) => it.head === asked.headRefName && stateOf(it) === "OPEN").map(node))(asked),
  },
  createPullRequest: ({ input: { headRefName: head, baseRefName: base, title, body, draft } }) => {
    pulls.push({ number: pulls.length + 1, head, base, title, body, draft });
    return { pullRequest: node(pulls.at(-1)) };
  },
  mergePullRequest: ({ input }) => {
    const pull = pulls[input.pullRequestId - 1];
    const head = tip(pull.head);
    if (input.expectedHeadOid && input.expectedHeadOid !== head) throw new Error("Head branch was modified.");
    const parents = ["-p", tip(pull.base), ...(input.mergeMethod === "SQUASH" ? [] : ["-p", head])];
    pull.mergedAs = git("commit-tree", mergedTree(pull), ...parents, "-m", `${pull.title} (#${pull.number})`);
    pull.mergedHead = head;
    git("update-ref", `refs/heads/${pull.base}`, pull.mergedAs);
    return {};
  },
};

async function answer(method, path, body) {
  const last = path.split("/").filter((part) => /^\d+$/.test(part))[0];
  if (world().spent) return [403, { message: "API rate limit exceeded for user ID 1." }];
  if (path.endsWith("/logs")) return [200, world()[`log ${last}`]];
  if (method === "PATCH") return [200, Object.assign(pulls[last - 1], body)];
  const result = await graphql({ schema, source: body.query, variableValues: body.variables, rootValue: root });
  if (result.errors) fs.appendFileSync(`${folder}/requests.log`, `refused: ${result.errors}\n`);
  return [200, result];
}

http.createServer(async (request, response) => {
  let body = "";
  for await (const chunk of request) body += chunk;
  fs.appendFileSync(`${folder}/requests.log`, `${request.method} ${request.url} ${body}\n`);
  const [status, result] = await answer(request.method, request.url, JSON.parse(body || "{}"));
  save();
  const isText = typeof result === "string";
  response.writeHead(status, { "content-type": isText ? "text/plain" : "application/json" });
  response.end(isText ? result : JSON.stringify(result));
}).listen(`${folder}/socket`, save);
