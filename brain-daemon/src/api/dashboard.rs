//! The dashboard's static files, compiled into the binary. They contain no data, so they need no token.

use crate::app::App;
use axum::Router;
use axum::http::header;
use axum::routing::get;
use std::sync::Arc;

macro_rules! files {
    ($($name:literal)+) => {
        &[$(($name, include_str!(concat!("../../dashboard/", $name)))),+]
    };
}

const FILES: &[(&str, &str)] = files!(
    "actions.js" "agent.js" "answers.js" "api.js" "base.css" "changes.js" "checks.js" "code.css" "comments.js"
    "connection.js" "contracts.js" "conversation.js" "diff.js" "dom.js" "follow-up.js" "format.js" "gates.js"
    "graph.js" "icon.svg" "index.html" "keys.js" "landing.js" "licences.txt" "main.js" "memory.js"
    "messages.js" "missing-keys.js" "needs.js" "notifications.js" "paging.js" "parts.js" "plans.js" "plot.js"
    "projects.js" "queue.js" "review.js" "room.js" "route.js" "run-buttons.js" "run.js" "runs.js" "sidebar.js"
    "spend.js" "start.js" "theme.js" "timeline.js" "tournaments.js" "views.css" "work.css"
);

pub fn routes() -> Router<Arc<App>> {
    FILES.iter().fold(Router::new(), |router, &(name, text)| {
        let media_type = match name.rsplit('.').next() {
            Some("html") => "text/html; charset=utf-8",
            Some("css") => "text/css; charset=utf-8",
            Some("txt") => "text/plain; charset=utf-8",
            Some("svg") => "image/svg+xml",
            _ => "text/javascript; charset=utf-8",
        };
        let path = if name == "index.html" { "/".into() } else { format!("/dashboard/{name}") };
        router.route(&path, get(async move || ([(header::CONTENT_TYPE, media_type)], text)))
    })
}
