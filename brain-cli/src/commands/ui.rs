//! `brainctl ui`: opens the loopback listener, and the dashboard in a browser.

use crate::context::Context;
use crate::render::{self, style};
use brain_proto::files::write_atomic;
use brain_proto::ops::{Listen, Unlisten};
use brain_proto::{Result, env};
use std::io;
use std::process::{Command, Stdio};

#[derive(clap::Args)]
pub struct Ui {
    /// Listen on this port of 127.0.0.1, instead of the last one or a free one.
    #[arg(long)]
    port: Option<u16>,
    /// Only print the address.
    #[arg(long)]
    no_open: bool,
    /// Close the listener and forget its token.
    #[arg(long, conflicts_with_all = ["port", "no_open"])]
    close: bool,
}

impl Ui {
    pub async fn run(self, context: &Context) -> Result<()> {
        if self.close {
            let done = context.client.call(&Unlisten {}).await?;
            return context.print(&done, |_| "The listener is closed, and its token is revoked.".into());
        }
        let key_names = brain_proto::Environment::of_this_process().key_names();
        let listening = context.client.call(&Listen { port: self.port, key_names }).await?;
        context.print(&listening, |listening| listening.url.clone())?;
        if context.json {
            return Ok(());
        }
        let opened =
            !self.no_open && context.client.is_local() && open_browser(context, &listening.url).is_ok();
        if !opened {
            let port = listening.port;
            let forward = format!("ssh -L {port}:127.0.0.1:{port} HOST");
            render::note(&style::faint(&format!(
                "Open it in a browser. From another machine, first run `{forward}`."
            )));
        }
        render::note(&style::faint(
            "Anyone with this address can run programs as you. `brainctl ui --close` revokes it.",
        ));
        Ok(())
    }
}

/// The URL contains the token, and other users can read command lines. So the browser is given a
/// private file that redirects to the URL.
fn open_browser(context: &Context, url: &str) -> io::Result<()> {
    let has_display = env::var("DISPLAY").or_else(|| env::var("WAYLAND_DISPLAY")).is_some();
    let opener = match env::var("BROWSER") {
        Some(browser) => browser,
        None if cfg!(target_os = "macos") => "open".into(),
        None if has_display => "xdg-open".into(),
        None => return Err(io::ErrorKind::Unsupported.into()),
    };
    let path = context.paths.state.join("dashboard.html");
    let page =
        format!(r#"<!doctype html><title>Brain</title><meta http-equiv="refresh" content="0;url={url}">"#);
    write_atomic(&path, page)?;
    Command::new(opener)
        .arg(path)
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .map(drop)
}
