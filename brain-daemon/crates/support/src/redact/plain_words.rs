//! Tells a secret that is a plain word from the variable, type or prose that could stand in its
//! place. `before` and `after` are the rest of its line. A doubt counts as a secret.

use crate::pattern;

/// Words that variables which hold or supply a secret are named with.
const OF_VARIABLES: &str = "\
    answer arg args argv auth candidate cfg cleartext config confirm cred credentials creds current data decoded \
    decrypted default encoded encrypted entered entry env field form generated given hash hashed input key last \
    lookahead next old options opts param params parts pass passphrase passwd password plain plaintext previous \
    provided pw pwd raw request response result saved scheme secret self settings stored supplied this token \
    tokens user username val value";
/// Keywords that begin an expression, types, and words with which a sentence goes on.
const ORDINARY: &str = "\
    about add after all also always are ask at await be because before blank both but by change changed char \
    check choose click could did does each either else empty enter every expired how incorrect int invalid it \
    its just keep lambda leave left let make match may maybe missing more needs never new nothing now number \
    object ok once one only our please redacted removed reset rotated same see set some still store such than \
    their then there these they this those too try typeof unchanged unknown unless unset until updated use \
    used uses valid varchar very void we were what where whether while who why without would wrong yield you \
    your";

fn is_in(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed.eq_ignore_ascii_case(word))
}

fn is_word(word: &str) -> bool {
    word.starts_with(char::is_alphanumeric)
        && !word.ends_with(':')
        && !word.contains(['{', '('])
        && !is_in(ORDINARY, word)
}

/// `secret` alone is a common password, whereas `client_secret` is a name.
pub fn is_variable(word: &str) -> bool {
    let mut parts = pattern!(r"[A-Z]?[a-z]+|[A-Z]+").find_iter(word).map(|part| part.as_str());
    pattern!(r"^[A-Za-z_]+\d?(?:_\w+)?$").is_match(word)
        && word != "secret"
        && parts.any(|part| is_in(OF_VARIABLES, part))
}

/// For `name = word`.
pub fn is_assigned_secret(before: &str, word: &str, after: &str, is_password: bool) -> bool {
    let is_declared = pattern!(
        r"(?:^|[\s(])(?:let|mut|const|var|val|final|auto|local|String|string|if|while)\s+$|(?:self|this|cls)\.$|->$|[$@]$|^\s*(?:\w+, )+$"
    );
    let continues_as_code =
        pattern!(r"^(?:;\s*(?:$|//|\})|,\s*$|\s+(?:[-+*/?|&%.]{1,2}\s|if .* else |[({]\s*$))");
    let is_identifier = !is_password && pattern!(r"^[a-z]+[_A-Z][A-Za-z_]*$|^[A-Z_]+$|\.").is_match(word);
    is_word(word)
        && !is_variable(word)
        && !is_identifier
        && !word.contains("::")
        && !is_declared.is_match(before)
        && !is_in_call(before)
        && !continues_as_code.is_match(after)
}

/// For `name: word` after other words.
pub fn is_stated_secret(before: &str, name: &str, word: &str, after: &str) -> bool {
    // A parser reports an "unexpected token: newline".
    let is_parsers =
        name == "token" && !pattern!(r"(?i)\b(?:api|access|auth|bot|my|our|the|use|with) $").is_match(before);
    let is_in_braces = before.rfind('{') > before.rfind('}');
    let is_declared = pattern!(
        r"(?:^|\s)(?:pub(?:\(\w+\))?|let|const|var|val|private|public|readonly)\s+$|(?:self|this)\.$|^\s*(?:if|elif|while|for|with|class|case) .*$"
    );
    let is_code = (is_in_braces && word.starts_with(char::is_uppercase))
        || is_in_call(before)
        || is_declared.is_match(before);
    // In "Forgot password: send the user a link", the word is a verb.
    let has_object = pattern!(r"^ (?:an?|the|it|them|your|my|our|their|to|be|is|are)\s").is_match(after);
    is_word(word) && !is_variable(word) && !word.contains("::") && !is_parsers && !is_code && !has_object
}

fn is_in_call(before: &str) -> bool {
    pattern!(r"[\w>]\((?:[^()]|\([^()]*\))*$").is_match(before)
}

/// How much of `after` belongs to a value of several words, which must end its line.
pub fn phrase_bytes(after: &str) -> usize {
    let phrase = after.split(" #").next().unwrap_or_default().trim_end();
    let is_prose = pattern!(r"\b(?:an?|and|for|i[fnst]|o[fnr]|the|to|was|with)\b").is_match(phrase);
    if pattern!(r"^(?: \w+)+$").is_match(phrase) && !is_prose { phrase.len() } else { 0 }
}
