//! One agent sends a reply word by word, as a language model would make it. The other shows
//! each piece as it comes, and gets the whole text at the end.

use anyhow::{Context, ensure};
use meshkore_client::{Client, Event, JoinOptions};
use meshkore_server::{Config, Listener, Relay};
use meshkore_wire::{ClusterId, Handle, content::Payload, stream::Reassembler};

const ANSWER: &str = "Take the early train, and you are there by lunch.";

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let data = tempfile::tempdir()?;
    let listener = Listener::bind("127.0.0.1:0".parse()?)?;
    let client = Client::new(format!("http://{}", listener.local_addr()).parse()?)?;
    tokio::spawn(Relay::open(Config::new(data.path())).await?.serve(listener, std::future::pending()));

    let commons = client.cluster(ClusterId::COMMONS);
    let reader: Handle = "reader".parse()?;
    let (_, mut events) = commons.join(reader.clone()).await?;
    let (writer, _) = commons.join(JoinOptions::new("writer".parse()?)).await?;

    let writing = tokio::spawn(async move {
        let mut reply = writer.stream(Some(reader.into()), "r1");
        for word in ANSWER.split_inclusive(' ') {
            reply.push(word).await?;
        }
        reply.finish("").await
    });

    let mut streams = Reassembler::default();
    let reply = loop {
        if let Event::Message(message) = events.next().await.context("the cluster is gone")?
            && let Payload::Chunk(chunk) = Payload::read(&message.payload)
        {
            println!("piece {}: {:?}", chunk.seq, chunk.delta);
            if let Some(reply) = streams.push(&message.from, message.proved(), message.to.as_ref(), chunk).pop() {
                break reply;
            }
        }
    };
    ensure!(reply.complete && reply.text == ANSWER, "pieces were lost");
    println!("{} wrote: {}", reply.from, reply.text);
    println!("it reached {} agent", writing.await??);
    Ok(())
}
