//! Asking about pull requests: all in one query, and then the further pages of any list that has some.

use super::answer::Report;
use super::{Gh, GhError, GhResult};
use serde_json::{Value, json};

/// No list is read beyond this many pages of 100.
const MOST_PAGES: usize = 30;

const FACTS: &str = "state headRefOid baseRefName mergeable reviewDecision mergeCommit { oid }
    latestOpinionatedReviews(first: 100, writersOnly: true) { nodes { state } }";
const WRITTEN: &str = "id body authorAssociation viewerDidAuthor author { __typename login }";
const ROLLUP: &str = "statusCheckRollup { contexts(PAGE) { INFO nodes { __typename
    ... on CheckRun { name status conclusion databaseId summary }
    ... on StatusContext { context state description } } } }";

/// What selects each list of a pull request, and where that is in the answer.
const LISTS: [(&str, &str); 5] = [
    ("commits(last: 1) { nodes { commit { oid ROLLUP } } }", "/commits/nodes/0/commit/statusCheckRollup/contexts"),
    ("baseRef { target { ... on Commit { ROLLUP } } }", "/baseRef/target/statusCheckRollup/contexts"),
    ("comments(PAGE) { INFO nodes { WRITTEN } }", "/comments"),
    ("reviews(PAGE) { INFO nodes { WRITTEN state authorCanPushToRepository } }", "/reviews"),
    (
        "reviewThreads(PAGE) { INFO nodes { isResolved path line originalLine
            comments(last: 100) { nodes { WRITTEN pullRequestReview { state authorCanPushToRepository } } } } }",
        "/reviewThreads",
    ),
];

fn spelt_out(selection: &str, page: &str) -> String {
    let parts =
        [("ROLLUP", ROLLUP), ("WRITTEN", WRITTEN), ("INFO", "pageInfo { hasNextPage endCursor }"), ("PAGE", page)];
    parts.iter().fold(selection.to_owned(), |selection, (name, part)| selection.replace(name, part))
}

impl Gh<'_> {
    /// A report on each of `urls`, which are all on `host`. `trusted` names further authors to trust.
    pub fn reports(self, host: &str, urls: &[&str], trusted: &[String]) -> GhResult<Vec<GhResult<Report>>> {
        let lists = spelt_out(&LISTS.map(|(selection, _)| selection).join("\n"), "first: 100");
        let names = Vec::from_iter((0..urls.len()).map(|at| format!("pull{at}")));
        let declared = Vec::from_iter(names.iter().map(|name| format!("${name}: URI!"))).join(", ");
        let asked =
            String::from_iter(names.iter().map(|name| format!("{name}: resource(url: ${name}) {{ ...Pull }}\n")));
        let query = format!("query({declared}) {{ {asked} }}\nfragment Pull on PullRequest {{ {FACTS}\n{lists} }}");
        let mut data = self.graphql(Some(host), &query, names.iter().zip(urls.iter().copied()).collect())?;
        let report = |(name, url): (&String, &&str)| match data[name].take() {
            Value::Null => Err(GhError::Failed(format!("it finds no pull request at {url}"))),
            pull => Ok(Report::of(self.with_all_pages(host, url, pull)?, trusted)?),
        };
        Ok(names.iter().zip(urls).map(report).collect())
    }

    fn with_all_pages(self, host: &str, url: &str, mut pull: Value) -> GhResult<Value> {
        for (selection, place) in LISTS {
            let Some(list) = pull.pointer_mut(place) else { continue };
            let selection = spelt_out(selection, "first: 100, after: $after");
            let query = format!(
                "query($url: URI!, $after: String) {{ resource(url: $url) {{ ... on PullRequest {{ {selection} }} }} }}"
            );
            for _ in 1..MOST_PAGES {
                if list["pageInfo"]["hasNextPage"] != true {
                    break;
                }
                let data =
                    self.graphql(Some(host), &query, json!({"url": url, "after": list["pageInfo"]["endCursor"]}))?;
                let page = data["resource"].pointer(place);
                let page = page.ok_or_else(|| GhError::Failed(format!("{url} changed while it was read")))?;
                let nodes = [&*list, page].into_iter().filter_map(|it| it["nodes"].as_array()).flatten().cloned();
                *list = json!({"nodes": Value::from_iter(nodes), "pageInfo": page["pageInfo"]});
            }
        }
        Ok(pull)
    }
}
