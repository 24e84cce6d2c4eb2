class FirstWords:
    deterministic = True

    def generate(self, requests):
        for request in requests:
            yield request.answer(" ".join(request.example.knowledge_text.split()[:8]))
