def write_explorer(path, graph, counts):
    path.write_text("")
