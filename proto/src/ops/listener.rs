//! The loopback listener that serves the dashboard.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[macro_export]
macro_rules! listener_table {
    ($then:ident) => {
        $then! {
            task "listen" Listen => Listening [person, own_command];
            task "unlisten" Unlisten => Done [person, own_command];
        }
    };
}

/// Open the loopback listener if it is closed, and return its address.
///
/// It stays open until `unlisten`, even across restarts of the daemon. The dashboard opens at the caller's room.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Listen {
    /// Move it to this port.
    pub port: Option<u16>,
    /// The names of the keys in the caller's shell, so that the dashboard can say which the daemon lacks.
    #[serde(default)]
    pub key_names: Vec<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Listening {
    /// The dashboard's address, with the token in it.
    pub url: String,
    pub port: u16,
    pub token: String,
}

/// Close the loopback listener and forget its token.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Unlisten {}
