//! What the daemon needs to be allowed in its namespace. `deploy/kubernetes/role.yaml` grants just this.

use crate::Kubectl;
use brain_proto::Result;
use serde_json::{Value, json};

/// Each API group and resource, with its verbs.
pub const NEEDED: [(&str, &str, &[&str]); 5] = [
    ("batch", "jobs", &["create", "list", "delete"]),
    ("", "pods", &["get", "list", "watch", "delete"]),
    ("", "pods/exec", &["create", "get"]),
    ("", "secrets", &["create"]),
    ("", "events", &["list"]),
];

/// What of that the user may not do, each as `VERB RESOURCE`.
pub fn missing(kubectl: &Kubectl) -> Result<Vec<String>> {
    let namespace = kubectl.destination.namespace.as_deref().unwrap_or("default");
    let mut asked = Vec::new();
    for (group, path, verbs) in NEEDED {
        let (resource, subresource) = path.split_once('/').unwrap_or((path, ""));
        asked.extend(verbs.iter().map(|verb| {
            let attributes =
                json!({ "namespace": namespace, "group": group, "resource": resource, "subresource": subresource, "verb": verb });
            let review = json!({
                "apiVersion": "authorization.k8s.io/v1", "kind": "SelfSubjectAccessReview",
                "spec": { "resourceAttributes": attributes },
            });
            (format!("{verb} {path}"), review)
        }));
    }
    let reviews: Vec<&Value> = asked.iter().map(|(_, review)| review).collect();
    let answers = kubectl.run(
        &["create", "--filename=-", "--validate=false", r#"--output=jsonpath={.status.allowed}{"\n"}"#],
        Some(&json!({ "apiVersion": "v1", "kind": "List", "items": reviews })),
    )?;
    let mut answers = answers.lines();
    Ok(asked.into_iter().filter(|_| answers.next() != Some("true")).map(|(what, _)| what).collect())
}

#[test]
fn the_shipped_role_grants_what_is_needed_and_no_more() {
    let text = include_str!("../../../../deploy/kubernetes/role.yaml");
    let role = brain_proto::document::Format::Yaml.parse(text).unwrap();
    let rules = NEEDED.map(
        |(group, resource, verbs)| json!({ "apiGroups": [group], "resources": [resource], "verbs": verbs }),
    );
    assert_eq!(role["rules"], json!(rules));
}
