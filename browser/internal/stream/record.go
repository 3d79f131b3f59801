package stream

func (chatGPT) ParseRecord([]byte) (Record, bool) { return Record{}, false }
