//! The dashboard in headless Chromium. Each test is the function of the same name in its module's script,
//! which sets a scene with the real programs and then plays it.

use crate::node;
use brain_tests::World;
use brain_tests::github::GitHub;
use brain_tests::model::{INPUT_TOKENS, Model, OUTPUT_TOKENS, Step};
use brain_tests::runs::script;

fn play(mut world: World, file: &str, scene: &str) {
    let socket = world.paths.socket.clone();
    world.set_env("AGENT_PRELUDE", script("")).set_env("SOCKET", socket);
    node(&world, "play.mjs", &[file, scene]);
}

macro_rules! scenes {
    ($($file:ident { $($scene:ident)+ })+) => {$(
        mod $file {
            $(#[test]
            fn $scene() {
                super::play(super::World::small().with_real_tools(), stringify!($file), stringify!($scene));
            })+
        }
    )+};
}

scenes! {
    runs {
        the_page_follows_the_demo_from_nothing_to_its_end
        a_run_is_messaged_cancelled_resumed_and_landed_over_a_restart
        a_confirmation_says_that_the_run_had_landed
        a_dry_run_a_refused_landing_and_a_late_one_are_told_apart
        a_thousand_runs_are_searched_and_back_keeps_the_place
        the_current_project_opens_and_namesakes_differ
        a_frozen_daemon_and_a_void_token_are_named
    }
    review {
        renames_deletions_modes_and_large_files_are_all_shown
        what_lands_is_the_commit_that_was_read
        landing_what_passes_shows_what_was_left_out
        each_agent_has_its_own_changes_while_others_work
        comments_go_to_their_authors_as_one_follow_up
        settled_conflicts_and_changed_tests_are_marked
        ten_thousand_lines_scroll_quickly
        a_later_winner_is_shown_from_the_base
        a_landing_is_refused_if_another_moves_its_target_first
        a_dialog_names_all_that_its_button_does
        comments_reach_a_live_agent_and_outlast_a_change_of_their_file
    }
    logs {
        a_failed_check_opens_at_its_error_and_is_searched
        a_live_log_keeps_the_selection_and_offers_its_start
    }
    work {
        everything_that_waits_is_settled_from_the_first_view
        an_edited_plan_is_approved_and_namesakes_have_their_own_logs
        work_is_started_queued_reordered_and_paused
        the_form_overrides_the_projects_settings
    }
    tournaments {
        close_values_differ_and_a_worse_entry_is_merged_without_the_star
        archiving_keeps_the_outcome_and_never_hides_a_merge
        agents_start_when_asked_and_an_archived_entry_can_be_merged
    }
    room {
        long_lists_have_true_counts_and_offer_the_rest
        a_message_goes_where_the_page_says
        a_message_that_will_not_be_read_gets_a_warning
        the_memory_box_and_its_results_agree
        plans_and_contracts_are_read_whole
    }
    everywhere {
        markup_from_agents_stays_text
        each_view_passes_axe_in_both_themes_and_fits_a_phone
    }
}

#[test]
fn a_pull_request_is_opened_from_the_form_and_after_a_review() {
    let mut world = World::small().with_real_tools();
    let github = GitHub::serve(&mut world, "");
    play(world, "work", "pull_requests");
    assert_eq!(github.issue_count(), 2);
}

#[test]
fn real_clis_logs_read_as_conversations_with_their_tokens_and_cost() {
    let (mut world, model) = (World::small().with_real_tools(), Model::start());
    let mut agents = Vec::new();
    for cli in ["claude", "codex", "opencode", "gemini", "pi", "hermes", "builtin"] {
        let name = model.configure(&mut world, cli);
        let steps = [
            Step::shell("cat notes.txt"),
            Step::write(&format!("{cli}.txt"), "written\n"),
            Step::say("I wrote `my file`."),
        ];
        model.script(name.rsplit('/').next().unwrap(), steps);
        agents.push(serde_json::json!({ "name": cli, "cli": cli, "model": name }));
    }
    world.run(agents.into(), &["--yolo", "--max-parallel", "2"]).exits(0);
    world.set_env("TOKENS_EACH", (3 * (INPUT_TOKENS + OUTPUT_TOKENS)).to_string());
    play(world, "logs", "real_conversations");
}
