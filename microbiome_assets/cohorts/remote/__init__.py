"""Files that come over the network: downloads, ENA and MGnify."""
