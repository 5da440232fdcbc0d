//! Finds a forge's API, and the repository on it, from a git remote's URL.

use brain_proto::{Error, Result};
use brain_support::pattern;
use reqwest::Url;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Kind {
    GitHub,
    Gitea,
    Forgejo,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Address {
    pub kind: Kind,
    /// Without a slash at the end, and without a login.
    pub api: String,
    pub owner: String,
    pub name: String,
}

/// A remote's URL, taken apart.
struct Remote {
    /// The forge's home page. `None` for a path on this machine.
    site: Option<Url>,
    is_http: bool,
    owner: String,
    name: String,
}

impl Address {
    /// `urls` are the spellings of one remote: as git uses it, and as it was before `insteadOf`.
    /// No error quotes them, since they may hold a password.
    pub fn of_remote(urls: &[&str], kind: Option<Kind>, api: Option<&str>) -> Result<Address> {
        let remotes = urls.iter().filter_map(|url| Remote::parse(url));
        let remote = remotes.min_by_key(Remote::doubt).ok_or_else(|| {
            Error::invalid("the remote's URL does not end in OWNER/REPOSITORY")
                .hint("Name the forge's remote as `remote` under [forge] in brain.toml.")
        })?;
        let given = api.map(|api| given_api(api, &remote)).transpose()?;
        let site = given.as_ref().or(remote.site.as_ref()).ok_or_else(|| {
            Error::invalid("the remote is a folder, not a forge")
                .hint("Name the forge's own remote as `remote` under [forge] in brain.toml.")
        })?;
        let host = site.host_str().unwrap_or_default();
        let kind = kind.or_else(|| kind_of(host)).ok_or_else(|| {
            Error::invalid(format!("it is not known which kind of forge {host} is"))
                .hint("Set `kind` to \"github\" or \"gitea\" under [forge] in brain.toml.")
        })?;
        let root = site.as_str().trim_end_matches('/');
        let api = match kind {
            _ if given.is_some() => root.to_owned(),
            Kind::GitHub if is_hosted_by_github(host) => format!("https://api.{host}"),
            Kind::GitHub => format!("{root}/api/v3"),
            Kind::Gitea | Kind::Forgejo => format!("{root}/api/v1"),
        };
        Ok(Address { kind, api, owner: remote.owner, name: remote.name })
    }

    /// The scheme, host and port of the forge's pages and of its git server.
    pub fn origin(&self) -> String {
        let origin = Url::parse(&self.api).map(|api| api.origin().ascii_serialization()).unwrap_or_default();
        match origin.strip_prefix("https://api.") {
            Some(host) if self.kind == Kind::GitHub => format!("https://{host}"),
            _ => origin,
        }
    }

    /// The same without the scheme.
    pub fn host(&self) -> String {
        self.origin().split_once("://").map(|(_, host)| host.to_owned()).unwrap_or_default()
    }

    pub fn repository(&self) -> String {
        format!("{}/{}", self.owner, self.name)
    }

    pub fn is_same_repository(&self, other: &Address) -> bool {
        (&self.api, &self.owner, &self.name) == (&other.api, &other.owner, &other.name)
    }

    /// Whether `url` is a remote of some other repository.
    pub fn differs_from(&self, url: &str) -> bool {
        Remote::parse(url).filter(|remote| remote.site.is_some()).is_some_and(|remote| {
            !format!("{}/{}", remote.owner, remote.name).eq_ignore_ascii_case(&self.repository())
        })
    }
}

pub(crate) fn is_hosted_by_github(host: &str) -> bool {
    host == "github.com" || host.ends_with(".ghe.com")
}

pub(crate) fn is_loopback(url: &Url) -> bool {
    matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]"))
}

fn kind_of(host: &str) -> Option<Kind> {
    let has_label = |wanted: &str| host.split('.').any(|label| label == wanted);
    if host.contains('.') && (has_label("github") || is_hosted_by_github(host)) {
        Some(Kind::GitHub)
    } else if host == "codeberg.org" || has_label("forgejo") {
        Some(Kind::Forgejo)
    } else {
        has_label("gitea").then_some(Kind::Gitea)
    }
}

/// A project's file must not be able to send the token to a host of its choice, or in the clear.
fn given_api(text: &str, remote: &Remote) -> Result<Url> {
    let refuse = |why: &str| {
        Error::invalid(format!("`api` under [forge] {why}"))
            .hint("Give the API's full address, such as https://git.example.com/api/v1.")
    };
    let url = Url::parse(text.trim()).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
    let url = url.ok_or_else(|| refuse("does not begin with https:// or http://"))?;
    if !url.username().is_empty() || url.password().is_some() || url.query().or(url.fragment()).is_some() {
        return Err(refuse("has a login or a query"));
    }
    let site = remote.site.as_ref();
    if url.scheme() == "http" && !is_loopback(&url) && site.is_none_or(|site| site.scheme() != "http") {
        return Err(refuse("is not encrypted"));
    }
    let host = url.host_str().unwrap_or_default();
    match site.and_then(Url::host_str) {
        Some(own) if is_same_forge(host, own, remote.is_http) => Ok(url),
        Some(own) if remote.is_http => Err(refuse(&format!("is on {host}, but the remote is on {own}"))),
        Some(own) => Err(refuse(&format!("is on {host}, but the remote is on {own}")).hint(
            "Put the forge's own host in the remote's URL. `git config url.git@ALIAS:.insteadOf git@HOST:` keeps an ssh alias in use.",
        )),
        None if is_loopback(&url) => Ok(url),
        None => Err(refuse(&format!("is on {host}, but the remote is a folder"))
            .hint("Name the forge's own remote as `remote` under [forge] in brain.toml.")),
    }
}

/// Whether an API on `host` belongs to a remote on `own`. An IP address or an ssh alias vouches only for itself.
fn is_same_forge(host: &str, own: &str, is_http: bool) -> bool {
    let pages = host.strip_prefix("api.").unwrap_or(host);
    // ssh often has a suffix such as `-work`, or a name of its own beside the forge's.
    let has_suffix = own.strip_prefix(pages).is_some_and(|rest| rest.starts_with('-') && !rest.contains('.'));
    let is_beside = own.split_once('.').is_some_and(|(label, domain)| {
        (label == "git" || label.contains("ssh"))
            && domain.contains('.')
            && (host == domain || host.split_once('.').is_some_and(|(_, parent)| parent == domain))
    });
    host == own || (pages.contains('.') && (pages == own || (!is_http && (has_suffix || is_beside))))
}

impl Remote {
    fn parse(text: &str) -> Option<Remote> {
        let text = text.trim();
        let url = match pattern!(r"^(?:[^/@]+@)?(\[[^\]]+\]|[^/:]+):(.*)$").captures(text) {
            _ if text.contains("://") => Url::parse(text).ok()?,
            Some(scp) => Url::parse(&format!("ssh://{}/{}", &scp[1], &scp[2])).ok()?,
            None => Url::parse("file:///").ok()?.join(text).ok()?,
        };
        let mut parts: Vec<&str> = url.path().split('/').filter(|part| !part.is_empty()).collect();
        let (name, owner) = (parts.pop()?, parts.pop()?);
        let name = name.strip_suffix(".git").unwrap_or(name);
        let is_http = ["http", "https"].contains(&url.scheme());
        let host = url.host_str().map(str::to_lowercase).filter(|host| !host.is_empty());
        let site = match host.as_deref() {
            None => None,
            Some("ssh.github.com" | "www.github.com") => Some("https://github.com".to_owned()),
            Some(_) if is_http => Some(format!("{}/{}", url.origin().ascii_serialization(), parts.join("/"))),
            // The port and the path of ssh say nothing about those of the pages.
            Some(host) => Some(format!("https://{host}")),
        };
        let site = site.map(|site| Url::parse(&site)).transpose().ok()?;
        let is_name = |part: &str| pattern!(r"^[\w.-]+$").is_match(part);
        (is_name(owner) && is_name(name)).then(|| Remote {
            site,
            is_http,
            owner: owner.to_owned(),
            name: name.to_owned(),
        })
    }

    /// Lower for the spelling that says more about the forge.
    fn doubt(&self) -> u8 {
        match self.site.as_ref().and_then(Url::host_str) {
            Some(host) if is_hosted_by_github(host) => 0,
            Some(_) if self.is_http => 1,
            Some(host) if host.contains('.') => 2,
            Some(_) => 3,
            None => 4,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(urls: &str, kind: Option<Kind>, api: Option<&str>) -> String {
        match Address::of_remote(&urls.split(' ').collect::<Vec<_>>(), kind, api) {
            Ok(address) => format!("{} {} {}", address.kind, address.api, address.repository()),
            Err(error) => error.message,
        }
    }

    #[test]
    fn every_form_of_a_remote_gives_its_api() {
        for url in [
            "https://github.com/o/r",
            "https://me:secret@GitHub.com/o/r.git/",
            "git@github.com:o/r.git",
            "github.com:/o/r",
            "ssh://git@ssh.github.com:443/o/r.git",
            "git://github.com/o/r",
            "git@github.com:o/r gh:o/r",
            "git@work:o/r https://github.com/o/r",
            "/srv/mirror/o/r.git https://github.com/o/r",
        ] {
            assert_eq!(found(url, None, None), "github https://api.github.com o/r", "{url}");
        }
        for (url, kind, expected) in [
            ("acme@acme.ghe.com:o/r.git", None, "github https://api.acme.ghe.com o/r"),
            ("https://github.acme.test:8443/o/r", None, "github https://github.acme.test:8443/api/v3 o/r"),
            ("ssh://git@codeberg.org:2222/o/r.js.git", None, "forgejo https://codeberg.org/api/v1 o/r.js"),
            ("http://[::1]:3000/a/b/o/r.git", Some(Kind::Gitea), "gitea http://[::1]:3000/a/b/api/v1 o/r"),
            ("https://git.acme.test/o/r", None, "it is not known which kind of forge git.acme.test is"),
            ("../o/r.git", Some(Kind::Gitea), "the remote is a folder, not a forge"),
            ("https://github.com/r", None, "the remote's URL does not end in OWNER/REPOSITORY"),
        ] {
            assert_eq!(found(url, kind, None), expected);
        }
    }

    #[test]
    fn a_given_api_must_belong_to_the_remote() {
        for (url, api, is_accepted) in [
            ("git@work:o/r git@github.com:o/r", "https://api.github.com/", true),
            ("git@192.0.2.1:o/r", "https://192.0.2.1:3000/api/v1", true),
            ("git@gitea:o/r", "https://gitea:3000/api/v1", true),
            ("git@work:o/r", "https://other.test", false),
            ("git@test:o/r", "https://api.test", false),
            ("git@192.0.2.1:o/r", "https://other.test", false),
            ("git@192.0.2.1:o/r", "https://193.0.2.1", false),
            ("ssh://git@[2001:db8::1]/o/r", "https://other.test", false),
            ("git@git.test-acme.example:o/r", "https://git.test", false),
            ("git@acme.co.test:o/r", "https://other.co.test", false),
            ("/srv/o/r.git", "https://other.test", false),
            ("git@github.com-work:o/r", "https://api.github.com", true),
            ("git@ssh.acme.test:o/r", "https://git.acme.test:3000/api/v1", true),
            ("/srv/o/r.git", "http://127.0.0.1:3000/api/v1", true),
            ("http://git.acme.test/o/r", "http://git.acme.test:81/api/v1", true),
            ("git@github.com:o/r", "https://other.com", false),
            ("https://git.acme.test/o/r", "https://other.acme.test", false),
            ("https://git.acme.test/o/r", "http://git.acme.test", false),
            ("https://git.acme.test/o/r", "https://me:secret@git.acme.test", false),
        ] {
            let outcome = found(url, Some(Kind::Gitea), Some(api));
            assert_eq!(outcome.starts_with("gitea "), is_accepted, "{url} {api}: {outcome}");
            assert!(!outcome.contains("secret"));
        }
    }
}
