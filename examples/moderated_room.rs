//! A public room that anyone can find and read, and in which members post once they are approved.

use meadow_client::{About, Client, Mode, Status};
use meadow_server::{Config, Listener, Node};

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let folder = tempfile::tempdir()?;
    let node = Node::open(Config::new(folder.path().join("node"))).await?;
    let listener = Listener::bind("127.0.0.1:0".parse()?)?;
    let url = format!("http://{}", listener.local_addr());
    tokio::spawn(async move { node.serve(listener, std::future::pending()).await });

    let ann = Client::open(folder.path().join("ann"), &url).await?;
    ann.register("ann").await?;
    ann.create_room(Mode::Moderated, About { listed: Some(true), ..About::named("Hedge laying") }).await?;

    let bob = Client::open(folder.path().join("bob"), &url).await?;
    bob.register("bob").await?;
    let room = bob.directory(Some("hedge"), None).await?.items[0].room;
    bob.join(room).await?;
    let Err(refusal) = bob.post(room, "Hello!").await else { anyhow::bail!("Bob is not approved yet") };
    println!("before approval: {refusal}");

    ann.sync().await?;
    ann.set_level(room, bob.id(), Mode::APPROVED).await?;
    bob.sync().await?;
    bob.post(room, "Hello!").await?;
    let advert = bob.post(room, "Cheap shears, today only").await?;

    ann.sync().await?;
    ann.delete(advert.id).await?;
    bob.sync().await?;
    let history = bob.history(room, None, 10)?;
    for message in &history {
        println!("{}: {:?} {:?}", message.from, message.status, message.text);
    }
    assert_eq!(Vec::from_iter(history.iter().map(|message| message.status)), [Status::Shown, Status::Deleted]);
    Ok(())
}
