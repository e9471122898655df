"""From extracted claims to a graph folder: sharding, clustering, harm, review and import."""
