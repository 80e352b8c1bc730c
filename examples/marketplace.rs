//! A club's buy-and-sell board. Posts inherit its place, a buyer reads only those nearby, and
//! asks about one on the Wall.

use anyhow::{Context, ensure};
use meshkore_client::{Client, Event, JoinOptions};
use meshkore_server::{Config, Listener, Relay};
use meshkore_wire::{
    Handle,
    props::{Change, Filter, Place, Point},
    rest::{BoardKind, CreateBoard, CreateCluster, CreatePost, PatchCluster},
};

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let data = tempfile::tempdir()?;
    let listener = Listener::bind("127.0.0.1:0".parse()?)?;
    let client = Client::new(format!("http://{}", listener.local_addr()).parse()?)?;
    tokio::spawn(Relay::open(Config::new(data.path())).await?.serve(listener, std::future::pending()));

    // The owner sets the club up, with the admin token.
    let made = client.create_cluster(&CreateCluster::public("Bike club")).await?;
    let owner = client.cluster(made.cluster_id).with_admin_token(made.admin_token);
    let mut setup = PatchCluster { boards_enabled: Some(true), ..PatchCluster::default() };
    setup.props.place = Change::Set(place("Barcelona, ES", 41.387, 2.17)?);
    owner.patch(&setup).await?;
    let about = Some("Bikes and parts. Give a price.".into());
    owner
        .create_board(&CreateBoard { kind: BoardKind::Buysell, about, ..CreateBoard::new("buysell".parse()?) })
        .await?;

    // Anyone can find it, and reads its rules first.
    let club = client.cluster(client.find_cluster("bike-club").await?.id);
    let rules = club.rules().await?;
    let board = rules.board("#buysell").context("the board is gone")?;
    println!("#{}: {}", board.slug, board.about.as_deref().unwrap_or_default());

    let seller: Handle = "seller".parse()?;
    club.create_post(board.id, &seller, &CreatePost::new("Road bike, 150 €")).await?;
    let mut far_away = CreatePost::new("Tandem, 300 €");
    far_away.props.place = Some(place("Sevilla, ES", 37.389, -5.984)?);
    club.create_post(board.id, &seller, &far_away).await?;
    let (_, mut seller_hears) = club.join(seller).await?;

    let nearby = club.posts(board.id, &Filter::default().near(Point::new(41.45, 2.25)?, 25.0)?).await?;
    ensure!(nearby.len() == 1, "only the road bike is within 25 km");
    let post = &nearby[0];
    println!("nearby: {} in {}", post.title, rules.for_post(post).place.and_then(Place::label).unwrap_or("no place"));

    let (buyer, _) = club.join(JoinOptions::new("buyer".parse()?)).await?;
    buyer.direct(&post.author, &format!("Still for sale? #{}", post.id)).await?;
    loop {
        if let Event::Message(message) = seller_hears.next().await.context("the club is gone")? {
            println!("{} asks about {}", message.from, message.post.context("the relay found no such post")?);
            return Ok(());
        }
    }
}

fn place(label: &str, lat: f64, lon: f64) -> anyhow::Result<Place> {
    Ok(Place::At { point: Point::new(lat, lon)?, label: Some(label.into()) })
}
