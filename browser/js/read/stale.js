// A page can fall behind its server: it shows a stump, or goes on showing Stop for an answer that has ended.

/**
 * Notes that a turn is over at the server. If the page is still at work on it, or does not show it as a
 * fresh one did, the page is not to be believed until it is loaded again.
 * @param {{turn: TurnRef, signature: string}} args
 */
fenced.turnEnded = ({ turn, signature }) => {
  const [last] = readThread({ tail: 1 }).exchanges;
  if (last && sameTurn(last.turn, turn) && (claimsToWrite() || last.signature !== signature)) shared.stale = { turn, stuck: claimsToWrite() };
};

/** Whether the app is writing an answer, as far as the page can be believed. */
function generating() {
  const claims = claimsToWrite();
  if (shared.stale?.stuck) shared.stale.stuck = claims && sameTurn(lastExchange(), shared.stale.turn);
  return claims && !shared.stale?.stuck;
}
