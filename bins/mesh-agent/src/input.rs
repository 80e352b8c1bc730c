//! Text from standard input.

use std::io::{self, BufRead, IsTerminal, Read, Write};

use anyhow::{Context, bail, ensure};

/// A message, or a line of `chat`. Peers put a stream of this size together whole.
const MAX_TEXT_BYTES: usize = 2 << 20;

/// An argument's text, or all of standard input if the argument is `-`.
pub(crate) fn or_stdin(argument: String) -> anyhow::Result<String> {
    if argument != "-" {
        return Ok(argument);
    }
    let mut bytes = Vec::new();
    io::stdin().take(MAX_TEXT_BYTES as u64 + 1).read_to_end(&mut bytes).context("cannot read standard input")?;
    decode(&bytes)
}

/// The lines of standard input. One that is too long or not UTF-8 is an error, and the next follows.
pub(crate) fn lines() -> impl Iterator<Item = anyhow::Result<String>> {
    fn next_line() -> io::Result<Vec<u8>> {
        let (mut stdin, mut line) = (io::stdin().lock(), Vec::new());
        stdin.by_ref().take(MAX_TEXT_BYTES as u64 + 1).read_until(b'\n', &mut line)?;
        if line.len() > MAX_TEXT_BYTES && !line.ends_with(b"\n") {
            stdin.skip_until(b'\n')?;
        }
        Ok(line)
    }

    let mut broken = false;
    std::iter::from_fn(move || match (!broken).then(next_line)? {
        Ok(line) => (!line.is_empty()).then(|| decode(&line)),
        Err(fault) => {
            broken = true;
            Some(Err(fault).context("cannot read standard input"))
        }
    })
}

/// Asks before something that cannot be undone, unless `--yes` was given.
pub(crate) fn confirm(action: &str, yes: bool) -> anyhow::Result<()> {
    if yes {
        return Ok(());
    }
    ensure!(io::stdin().is_terminal(), "this would {action}, which cannot be undone; add --yes to do it");
    write!(io::stderr(), "This will {action}, which cannot be undone. Go on? [y/N] ")?;
    match lines().next().transpose()?.unwrap_or_default().trim().to_lowercase().as_str() {
        "y" | "yes" => Ok(()),
        _ => bail!("nothing was changed"),
    }
}

/// Drops what editors and shells add: a byte-order mark, carriage returns, a final line break.
pub(crate) fn decode(bytes: &[u8]) -> anyhow::Result<String> {
    ensure!(bytes.len() <= MAX_TEXT_BYTES, "the input is over {} MiB", MAX_TEXT_BYTES >> 20);
    let text = str::from_utf8(bytes).context("the input is not UTF-8")?;
    Ok(text.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']).replace("\r\n", "\n"))
}
