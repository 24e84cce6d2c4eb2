"""Languages, words and sentences, with no model behind them."""
