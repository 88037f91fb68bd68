from lib import model


def main(lr, dims):
    print(model.NAME, lr, dims)
