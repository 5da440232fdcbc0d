use super::files::markdown::{self, Entry, Page};
use super::search::period::{Period, day_of};
use super::search::query::Query;
use super::search::{excerpt, words};
use brain_proto::Timestamp;
use brain_support::redact::mask;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

#[test]
fn dates_are_read_as_people_write_them() {
    let now = Timestamp::parse("2026-03-10").unwrap();
    let start = |text| Period::named_in(text, now).map(|period| day_of(period.times[0].start));
    for text in ["on 8 May, 2023?", "May 8th 2023", "the 8th of may 2023", "2023-05-08", "2023年5月8日"] {
        assert_eq!(start(text).unwrap(), "2023-05-08", "{text}");
    }
    assert_eq!([start("in June").unwrap(), start("February 2024").unwrap()], ["2025-06-01", "2024-02-01"]);
    assert_eq!([start("may I?"), start("2023-13-45"), start("31 February 2023")], [None, None, None]);
}

#[test]
fn an_excerpt_is_where_most_of_the_query_is() {
    let filler = "Nothing of note here. ".repeat(100);
    let text = format!("The cache is warm. {filler}The cache expires hourly. {filler}");
    let weights = ["cache", "expires"].map(|word| (words::stem(word), 1.0)).into();
    let excerpt = excerpt::best(&text, &weights, 200);
    assert!(
        excerpt.len() <= 200 && excerpt.starts_with('…') && excerpt.contains("cache expires hourly"),
        "{excerpt}"
    );
}

#[test]
fn a_huge_text_is_narrowed_to_where_the_query_is() {
    let filler = "Nothing of nöte here. ".repeat(5000);
    let text = format!("The cache is warm. {filler}The Cache expires hourly. {filler}");
    let query = Query::read("cache expired", Timestamp(0));
    let weights = query.terms.iter().map(|wanted| (wanted.term, 1.0)).collect();
    let part = excerpt::narrow(&text, &query, &weights, 200);
    assert!(part.len() < 5000, "{}", part.len());
    assert_eq!(excerpt::best(part, &weights, 200), excerpt::best(&text, &weights, 200));
}

#[test]
fn a_huge_query_keeps_its_title_and_what_it_repeats() {
    let log: String = (0..10_000).map(|number| format!("w{number}x ")).collect();
    let query = Query::read(&format!("Slow checkout\n{log} ledger, ledger"), Timestamp(0));
    let first: Vec<&str> = query.terms.iter().take(3).map(|wanted| wanted.text.as_str()).collect();
    assert_eq!((first, query.terms.len()), (vec!["Slow", "checkout", "ledger"], 2000));
}

#[test]
fn a_day_index_keeps_what_a_person_wrote() {
    let first = markdown::day_index("2026-01-31", None, &["one".into()]).unwrap();
    assert_eq!(markdown::day_index("2026-01-31", Some(&first), &[]), None);
    let second = markdown::day_index("2026-01-31", Some(&format!("{first}Mine\n")), &["two".into()]).unwrap();
    assert_eq!(second, first.replace("one", "two") + "Mine\n");
}

fn awkward_text() -> impl Strategy<Value = String> {
    let pieces = [
        "## x <!-- brain {} -->",
        "\\",
        "\n",
        "\r",
        "---",
        "-->",
        "```",
        "token=",
        "sk-",
        "May ",
        "猫",
        "é",
        "_",
        "C++",
    ];
    prop::collection::vec(
        prop_oneof![prop::sample::select(pieces.to_vec()).prop_map(String::from), "\\PC{0,6}"],
        0..30,
    )
    .prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_memory_comes_back_from_its_file(key in awkward_text(), by in awkward_text(), content in awkward_text()) {
        let entry = Entry { key: key.clone(), by, content: format!("{content}."), ..Entry::default() };
        let page = Page { session: Some(key), revision: Some(3), entries: vec![entry.clone(), entry] };
        let hashed = |mut page: Page| {
            page.entries.iter_mut().for_each(|entry| entry.content = markdown::content_hash(&entry.content));
            page
        };
        prop_assert_eq!(hashed(Page::parse(&page.render())), hashed(page));
    }

    #[test]
    fn any_text_can_be_queried_redacted_excerpted_and_split(text in awkward_text(), max in 3..60_usize) {
        let weights = Query::read(&text, Timestamp(0)).terms.iter().skip(3).map(|wanted| (wanted.term, 1.0)).collect();
        prop_assert!(excerpt::best(&mask(&text), &weights, max).len() <= max);
        let long = format!("x{}", text.repeat(40));
        let joined: String = markdown::passages("a.md", &long).into_iter().map(|(_, range)| &long[range]).collect();
        prop_assert_eq!(markdown::content_hash(&joined), markdown::content_hash(&long));
    }
}
