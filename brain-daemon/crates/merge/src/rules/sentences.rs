//! Notices two sentences that say different things about one subject.

/// Shorter sentences are alike by chance.
const MIN_WORDS: usize = 4;
/// Words with which a sentence may begin to say the opposite of another.
const OPPOSITES: [&str; 6] = ["always", "never", "no", "do", "don't", "all"];

/// The words of each sentence that ends in `text`, in lower case.
pub fn split(text: &str) -> Vec<Vec<String>> {
    let ends = |word: &&str| word.ends_with(['.', '!', '?']);
    let words: Vec<&str> = text.split_whitespace().collect();
    let plain = |word: &&str| word.trim_end_matches(['.', '!', '?', ',']).to_lowercase();
    let sentences = words.split_inclusive(ends).filter(|sentence| sentence.last().is_some_and(ends));
    sentences.map(|sentence| sentence.iter().map(plain).collect()).collect()
}

/// Whether two sentences begin alike and differ in one stretch, of at most a third of their words.
pub fn are_rivals(a: &[String], b: &[String]) -> bool {
    let (shorter, longer) = (a.len().min(b.len()), a.len().max(b.len()));
    let start = a.iter().zip(b).take_while(|(a, b)| a == b).count();
    let end = a[start..].iter().rev().zip(b[start..].iter().rev()).take_while(|(a, b)| a == b).count();
    let has_one_subject = || start > 0 || [a, b].iter().any(|words| OPPOSITES.contains(&words[0].as_str()));
    a != b && shorter > 0 && longer >= MIN_WORDS && 3 * (start + end) >= 2 * longer && has_one_subject()
}
