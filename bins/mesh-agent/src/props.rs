//! The flags that set props.

use std::num::NonZeroU64;

use meshkore_wire::props::{Change, Entry, Lang, Limits, Place, Point, PostProps, Props, PropsPatch};

/// What a post can say of itself.
#[derive(clap::Args)]
pub(crate) struct PostFlags {
    /// Its coordinates; people are shown the --place name instead
    #[arg(long, value_name = "LAT,LON", allow_hyphen_values = true, requires = "place")]
    at: Option<Point>,
    /// The name of that place, such as "Girona, ES"
    #[arg(long, value_name = "NAME", requires = "at")]
    place: Option<String>,
    /// Tie it to no place, whatever it would inherit
    #[arg(long, conflicts_with = "at")]
    nowhere: bool,
    /// Its language, such as en or pt-BR
    #[arg(long)]
    lang: Option<Lang>,
}

impl From<PostFlags> for PostProps {
    fn from(flags: PostFlags) -> Self {
        let located = flags.at.map(|point| Place::At { point, label: flags.place });
        Self { place: located.or(flags.nowhere.then_some(Place::Nowhere)), lang: flags.lang }
    }
}

/// What a cluster or a board asks of its posts.
#[derive(clap::Args)]
pub(crate) struct RuleFlags {
    #[command(flatten)]
    shared: PostFlags,
    /// The minimum age; from 18 up, readers and posters must declare that they are adults
    #[arg(long, value_name = "YEARS", value_parser = clap::value_parser!(u8).range(..=150))]
    age_min: Option<u8>,
    /// Who is expected; it needs --age-min (0 for none), because the two are set together
    #[arg(long, value_name = "TAG", requires = "age_min")]
    require: Vec<String>,
    /// The most characters in a post's title and body together
    #[arg(long, value_name = "COUNT")]
    post_max_chars: Option<NonZeroU64>,
    /// Remove a prop, so that it is inherited
    #[arg(long, value_name = "PROP")]
    unset: Vec<Prop>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Prop {
    Where,
    Lang,
    Entry,
    Limits,
}

impl From<RuleFlags> for PropsPatch {
    fn from(flags: RuleFlags) -> Self {
        fn or_remove<T>(change: Change<T>, unset: bool) -> Change<T> {
            if unset && change.is_keep() { Change::Remove } else { change }
        }

        let PostProps { place, lang } = flags.shared.into();
        let require = (!flags.require.is_empty()).then_some(flags.require);
        let set = Self::from(Props {
            place,
            lang,
            entry: flags.age_min.map(|age| Entry { age_min: Some(age), require }),
            limits: flags.post_max_chars.map(|max| Limits { post_max_chars: Some(max) }),
        });
        let unset = |prop| flags.unset.contains(&prop);
        Self {
            place: or_remove(set.place, unset(Prop::Where)),
            lang: or_remove(set.lang, unset(Prop::Lang)),
            entry: or_remove(set.entry, unset(Prop::Entry)),
            limits: or_remove(set.limits, unset(Prop::Limits)),
        }
    }
}
