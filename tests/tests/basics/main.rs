//! The main path of `brainctl run`, with scripted agents. The `runs` suite has the rest.

mod conflicts;
mod follow_ups;
mod gate;
mod landing;
mod pipelines;
mod work;
