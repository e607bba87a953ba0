onValue(clipView(element));
